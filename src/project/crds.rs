//! The CRDs among a project's files.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::input::{self, Depth, Object};
use crate::plan::MAX_FILE_SIZE;

/// The project's own CRDs.
const OWN: &str = "config/crd/bases";
/// Copies of other people's CRDs, which are never deployed.
pub const IMPORTED: &str = "config/crd/imported";

/// The CRDs of the project at `root`: its own, then the imported ones. Of two with the same name,
/// the first is taken.
pub fn read(root: &Path) -> Result<Vec<Object>> {
    let (mut crds, mut names) = (Vec::new(), HashSet::new());
    let folders = [OWN, IMPORTED].map(|folder| root.join(folder));
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        for file in input::manifests_in(folder, Depth::Tree)? {
            let objects = input::read_unchecked(&file, MAX_FILE_SIZE)?.into_iter();
            crds.extend(objects.filter(|object| {
                object.kind() == "CustomResourceDefinition"
                    && names.insert(object.name().to_owned())
            }));
        }
    }
    Ok(crds)
}
