//! A control plane, and the latest build of the project that works behind it.

use std::path::{Path, PathBuf};
use std::thread;

use anyhow::Result;

use super::build::Build;
use super::install::{self, Installed};
use super::log::Stream;
use super::server::{Endpoint, Server};
use crate::cluster::{ControlPlane, find_program};
use crate::console;

/// Everything that `dev` runs, ended and erased when dropped.
pub struct Session {
    // Fields drop in order: the server's folder is within the control plane's.
    server: Option<Server>,
    plane: ControlPlane,
    root: PathBuf,
    policy: Option<PathBuf>,
    stream: Stream,
    roles: Installed,
    configurations: Installed,
}

impl Session {
    /// Starts a control plane, and returns once it calls the webhooks of the project at `root`.
    pub fn start(root: &Path, policy: Option<&Path>, stream: Stream) -> Result<Self> {
        // Said now, rather than after a long build.
        find_program("kube-apiserver").and(find_program("etcd"))?;
        console::note("starting a throw-away kube-apiserver and etcd");
        let (build, plane) = thread::scope(|scope| {
            let starting = scope.spawn(|| ControlPlane::start(&[]));
            (
                Build::new(root, policy),
                starting.join().expect("starting does not panic"),
            )
        });
        let build = build?;
        let mut session = Self {
            server: None,
            plane: plane?,
            root: root.to_owned(),
            policy: policy.map(Path::to_owned),
            stream,
            roles: Installed::default(),
            configurations: Installed::default(),
        };
        session.serve(&build)?;
        Ok(session)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.plane.kubeconfig()
    }

    /// Swaps in a new build. If it does not compile or start, the running one stays.
    pub fn reload(&mut self) -> Result<()> {
        self.serve(&Build::new(&self.root, self.policy.as_deref())?)
    }

    /// Whether there is a server for the API server to call.
    pub fn is_serving(&self) -> bool {
        self.server.is_some()
    }

    /// Says so, once, if the server has ended by itself.
    pub fn notice_crash(&mut self) -> Result<()> {
        if let Some(server) = &mut self.server
            && let Some(status) = server.process.child().try_wait()?
        {
            self.server = None;
            console::warning(format!(
                "the project's server ended ({status}); save a file to start it again"
            ));
        }
        Ok(())
    }

    fn serve(&mut self, build: &Build) -> Result<()> {
        let api = self.plane.api();
        let endpoint = Endpoint::new(self.plane.folder())?;
        // A server may read its own kinds before it is ready, and until then the old one converts.
        let converter = self.server.as_ref().map_or(&endpoint, |old| &old.endpoint);
        install::warn_of_missing_crds(build);
        let token = install::access(api, build, &mut self.roles)?;
        install::crds(api, build, converter)?;
        let mut server = Server::start(build, endpoint, &self.plane, &token, self.stream)?;
        let process = server.process.child().id();

        // From here the API server may call the new one, so it stays even if a step fails.
        let old = self.server.take();
        let endpoint = &self.server.insert(server).endpoint;
        install::webhooks(api, build, endpoint, &mut self.configurations)?;
        api.wait_for_admission()?;
        install::crds(api, build, endpoint)?;
        old.map(Server::retire).transpose()?;

        let count = console::counted(build.blueprint.registrations.len(), "webhook");
        console::note(format!("serving {count} from process {process}"));
        Ok(())
    }
}
