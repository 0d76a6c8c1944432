//! Tells the items of a list apart, so that a kept value follows its item when they are reordered.

use std::collections::HashMap;

use anyhow::ensure;

use crate::conversion::lazy_json::LazyJson;
use crate::conversion::path::{Path, PathSegment};
use crate::conversion::schema::Schema;
use crate::json::DecodeError;

pub(in crate::conversion) enum ItemKey {
    /// The values of these fields, joined by commas.
    Fields(Vec<String>),
    Position,
    MapKey,
}

impl ItemKey {
    pub(in crate::conversion) const POSITION: &str = "#";

    /// The key for the list at `path`, given what is `written` between its brackets.
    pub(in crate::conversion) fn choose(
        written: &str,
        path: &Path,
        list: &Schema,
        is_in_both_versions: impl Fn(&Path) -> bool,
    ) -> anyhow::Result<Self> {
        let fields = match written {
            Self::POSITION => return Ok(Self::Position),
            "" if list.list_map_keys.is_empty() => vec!["name".to_owned()],
            "" => list.list_map_keys.clone(),
            _ => written.split(',').map(|name| name.trim().into()).collect(),
        };
        for name in &fields {
            ensure!(
                is_in_both_versions(
                    &path.join(&[PathSegment::Items, PathSegment::Field(name.clone())])
                ),
                "the items of {path} have no {name} in both versions to identify them; write \
                 {path}[FIELD] with a field that identifies them, or {path}[#] to match them by \
                 position"
            );
        }
        Ok(Self::Fields(fields))
    }

    /// The children of `container`, each with its key. A repeated key gets `#2`, `#3` and so on.
    pub(super) fn label<'n, 'a>(
        &self,
        container: &'n mut LazyJson<'a>,
    ) -> Result<Vec<(String, &'n mut LazyJson<'a>)>, DecodeError> {
        let mut seen = HashMap::<String, usize>::new();
        let mut labelled = Vec::new();
        for (position, (map_key, child)) in container.children()?.into_iter().enumerate() {
            let mut key = match self {
                Self::Position => position.to_string(),
                Self::MapKey => map_key.unwrap_or_default().to_owned(),
                Self::Fields(names) => values_of(names, child)?,
            };
            // A loop, since an item may really be called `a#2`.
            while let Some(count) = seen.get_mut(&key) {
                *count += 1;
                key = format!("{key}#{count}");
            }
            seen.insert(key.clone(), 1);
            labelled.push((key, child));
        }
        Ok(labelled)
    }
}

fn values_of(names: &[String], item: &mut LazyJson<'_>) -> Result<String, DecodeError> {
    let mut values = Vec::new();
    for name in names {
        values.push(match item.member(name)? {
            Some(value) => value.decode().unwrap_or_else(|_| value.text().into_owned()),
            None => String::new(),
        });
    }
    Ok(values.join(","))
}
