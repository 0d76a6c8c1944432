//! Finds the differences between two schemas that no rule accounts for.

use anyhow::bail;

use super::correspondence::Correspondence;
use super::path::Path;
use super::schema::Schema;
use super::version::Side;

/// The fields that only `side` has, apart from those in `declared`. Two types for a field are an
/// error: carrying the value over would store objects that clients cannot read, unless an edit
/// is there to change it.
pub(super) fn find(
    correspondence: &Correspondence,
    side: Side,
    declared: &[&Path],
    has_edits: bool,
) -> anyhow::Result<Vec<Path>> {
    let mut search = Search {
        correspondence,
        side,
        declared,
        has_edits,
        gaps: Vec::new(),
    };
    search.under(&Path::default(), &correspondence.versions[side].schema)?;
    Ok(search.gaps)
}

struct Search<'a> {
    correspondence: &'a Correspondence,
    side: Side,
    declared: &'a [&'a Path],
    has_edits: bool,
    gaps: Vec<Path>,
}

impl Search<'_> {
    fn under(&mut self, parent: &Path, schema: &Schema) -> anyhow::Result<()> {
        let Self {
            correspondence,
            side,
            declared,
            ..
        } = *self;
        let pairs = || correspondence.pairs.iter();
        for (path, schema) in schema.children(parent) {
            let is_converted = pairs().any(|it| it.rewrites.is_some() && it.paths[side] == path);
            if is_converted || declared.contains(&&path) {
                continue;
            }
            let counterpart = correspondence.counterpart(side, &path);
            if let (Some(ours), Some(theirs)) =
                (schema.r#type, counterpart.and_then(|it| it.r#type))
                && ours != theirs
            {
                if self.has_edits {
                    continue;
                }
                bail!(
                    "{path} is {} in {} and {} in {}; add a `convert` call for it",
                    ours.described(),
                    correspondence.versions[side].name,
                    theirs.described(),
                    correspondence.versions[side.other()].name,
                );
            }
            let mut named = pairs()
                .map(|it| &it.paths[side])
                .chain(declared.iter().copied());
            if counterpart.is_some() || named.any(|inner| inner.starts_with(&path)) {
                self.under(&path, schema)?;
            } else {
                self.gaps.push(path);
            }
        }
        Ok(())
    }
}
