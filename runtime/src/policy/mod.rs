//! The policy that is in force, with its settings decoded. `shared::policy` reads the file's text.

mod file;

use std::any::Any;
use std::sync::{Arc, RwLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) use self::file::follow;
use crate::shared::policy::{Governed, Mistake, Policy};

/// The project's settings, with their type erased.
pub(crate) type AnySettings = Arc<dyn Any + Send + Sync>;
pub(crate) type DecodeSettings = fn(&Policy) -> Result<AnySettings, Mistake>;

/// One version of the policy. A call keeps the one that it started with.
#[derive(Default)]
pub(crate) struct InForce {
    pub(crate) policy: Policy,
    pub(crate) settings: Option<AnySettings>,
}

/// Holds the last good policy.
pub(crate) struct PolicyStore {
    webhooks: Vec<Governed<'static>>,
    decode_settings: Option<DecodeSettings>,
    current: RwLock<Arc<InForce>>,
}

impl PolicyStore {
    /// With no policy: the markers hold, and the settings are their defaults.
    pub(crate) fn new(
        webhooks: Vec<Governed<'static>>,
        decode_settings: Option<DecodeSettings>,
    ) -> Arc<Self> {
        let store = Self {
            webhooks,
            decode_settings,
            current: RwLock::default(),
        };
        store.load("").expect("an empty policy is good");
        Arc::new(store)
    }

    /// Puts the policy in `text` in force, unless it has a mistake.
    pub(crate) fn load(&self, text: &str) -> Result<(), Mistake> {
        let policy = Policy::parse(text, &self.webhooks, self.decode_settings.is_some())?;
        let settings = self
            .decode_settings
            .map(|decode| decode(&policy))
            .transpose()?;
        *self.current.write().expect("no holder panics") = Arc::new(InForce { policy, settings });
        Ok(())
    }

    pub(crate) fn current(&self) -> Arc<InForce> {
        Arc::clone(&self.current.read().expect("no holder panics"))
    }
}

/// A key that `T` does not know is a mistake, whether or not `T` itself would say so.
pub(crate) fn decode_settings<T>(policy: &Policy) -> Result<AnySettings, Mistake>
where
    T: DeserializeOwned + Default + Send + Sync + 'static,
{
    #[derive(Deserialize)]
    struct File<T> {
        settings: Option<T>,
    }

    if !policy.has_settings {
        return Ok(Arc::new(T::default()));
    }
    let mut unknown = None;
    let mut reader = serde_json::Deserializer::from_slice(policy.json());
    let files: Vec<Option<File<T>>> = serde_ignored::deserialize(&mut reader, |path| {
        if let serde_ignored::Path::Map { key, parent } = &path
            && parent.to_string().contains("settings")
        {
            unknown.get_or_insert(key.clone());
        }
    })
    .map_err(|error| policy.mistake_of(&error))?;
    if let Some(key) = unknown {
        let message =
            format!("unknown setting `{key}`; correct it, or add it to the settings' struct");
        return Err(policy.mistake_at(
            "settings",
            &format!("{}:", serde_json::json!(key)),
            0,
            message,
        ));
    }
    let settings = files.into_iter().flatten().find_map(|file| file.settings);
    Ok(Arc::new(settings.unwrap_or_default()))
}
