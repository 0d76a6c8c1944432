//! Which field of one version is which field of the other.

use anyhow::ensure;

use super::declaration::Rewrite;
use super::path::Path;
use super::schema::Schema;
use super::version::{Side, Sides, Version};

/// A field that is renamed or converted.
pub(super) struct Pair {
    pub(super) paths: Sides<Path>,
    pub(super) rewrites: Option<Sides<Rewrite>>,
}

pub(crate) struct Correspondence {
    pub(crate) versions: Sides<Version>,
    pub(super) pairs: Vec<Pair>,
}

impl Correspondence {
    pub(super) fn new(versions: Sides<Version>, pairs: Vec<Pair>) -> anyhow::Result<Self> {
        let correspondence = Self { versions, pairs };
        for index in 0..correspondence.pairs.len() {
            for side in Side::BOTH {
                correspondence.check_overlap(index, side)?;
                correspondence.check_lists(&correspondence.pairs[index], side)?;
            }
        }
        Ok(correspondence)
    }

    /// The schema, in the other version, of what `side` has at `path`.
    pub(super) fn counterpart(&self, side: Side, path: &Path) -> Option<&Schema> {
        let translated = self.translate(side, path);
        // A field of the same name is no counterpart if it has been paired with another.
        (self.translate(side.other(), &translated) == *path)
            .then(|| self.versions[side.other()].schema.at(&translated))?
    }

    pub(super) fn translate(&self, side: Side, path: &Path) -> Path {
        let innermost = (self.pairs.iter().map(|pair| &pair.paths))
            .filter(|paths| path.starts_with(&paths[side]))
            .max_by_key(|paths| paths[side].len());
        match innermost {
            Some(paths) => paths[side.other()].join(&path[paths[side].len()..]),
            None => path.clone(),
        }
    }

    fn check_overlap(&self, index: usize, side: Side) -> anyhow::Result<()> {
        let path = &self.pairs[index].paths[side];
        let name = &self.versions[side].name;
        for (_, other) in (self.pairs.iter().enumerate()).filter(|(other, _)| *other != index) {
            let outer = &other.paths[side];
            ensure!(outer != path, "two rules name {path} of {name}");
            ensure!(
                other.rewrites.is_none() || !path.starts_with(outer),
                "{path} of {name} is inside {outer}, whose functions must convert all of it"
            );
        }
        Ok(())
    }

    /// A value stays with its item, so both paths must go through the same lists and maps.
    fn check_lists(&self, pair: &Pair, side: Side) -> anyhow::Result<()> {
        let (ours, theirs) = (&pair.paths[side], &pair.paths[side.other()]);
        let containers = |path: &Path| -> Vec<_> {
            (path.fan_outs())
                .map(|length| (path.prefix(length - 1), path[length - 1].clone()))
                .collect()
        };
        let translated = (containers(ours).into_iter())
            .map(|(container, step)| (self.translate(side, &container), step));
        ensure!(
            translated.eq(containers(theirs))
                && ours.split_scope().1.is_empty() == theirs.split_scope().1.is_empty(),
            "{ours} and {theirs} are not fields of the same list or map; \
             rename the list too, or convert it as a whole"
        );
        Ok(())
    }
}
