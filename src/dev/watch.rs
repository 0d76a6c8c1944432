//! Noticing that the user has saved a file.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::markers::MODULE_LISTS;
use crate::project::settings_file;
use crate::render::description;
use crate::stop::TICK;

/// The files beside `src` that a build depends on.
const AT_THE_ROOT: [&str; 3] = ["Cargo.toml", "build.rs", settings_file::PATH];
/// An editor's save, or a `git checkout`, is several events.
const QUIET_PERIOD: Duration = Duration::from_millis(150);

/// The saves in one project.
pub struct Saves {
    events: Receiver<()>,
    _watcher: RecommendedWatcher,
}

impl Saves {
    /// Starts watching the project at `root`, and its `policy` file.
    pub fn watch(root: &Path, policy: &Path) -> Result<Self> {
        // macOS reports real paths.
        let root = root.canonicalize()?;
        let (sender, events) = mpsc::channel();
        let (prefix, policy) = (root.clone(), policy.canonicalize().ok());
        let policy_folder = policy.as_deref().and_then(Path::parent).map(Path::to_owned);
        let on_event = move |event: notify::Result<Event>| {
            let paths = event.map(|event| event.paths).unwrap_or_default();
            if paths.iter().any(|path| {
                path.strip_prefix(&prefix).is_ok_and(is_source) || Some(path) == policy.as_ref()
            }) {
                _ = sender.send(());
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(on_event, config).and_then(|mut watcher| {
            watcher.watch(&root, RecursiveMode::NonRecursive)?;
            watcher.watch(&root.join("src"), RecursiveMode::Recursive)?;
            if let Some(folder) = policy_folder.filter(|it| !it.starts_with(root.join("src"))) {
                watcher.watch(&folder, RecursiveMode::NonRecursive)?;
            }
            Ok(watcher)
        });
        Ok(Self {
            events,
            _watcher: watcher.context("cannot watch the project's files")?,
        })
    }

    /// Waits a moment, and says whether anything was saved since the last yes.
    pub fn poll(&self) -> bool {
        let is_saved = self.events.recv_timeout(TICK).is_ok();
        while is_saved && self.events.recv_timeout(QUIET_PERIOD).is_ok() {}
        is_saved
    }
}

/// Leaves out what editors keep beside a file, and what kb-rs writes itself.
fn is_source(path: &Path) -> bool {
    let is_among = |paths: &[&str]| paths.iter().any(|listed| path == Path::new(listed));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_scratch = name.starts_with(['.', '#']) || name.ends_with('~');
    is_among(&AT_THE_ROOT)
        || (path.starts_with("src")
            && !is_scratch
            && !is_among(&MODULE_LISTS)
            && !is_among(&[description::PATH]))
}
