//! A declaration that has been checked against both schemas.

use std::collections::HashSet;

use anyhow::{Context, bail, ensure};

use super::correspondence::{Correspondence, Pair};
use super::declaration::{Declaration, Fate, Rewrite, Rules};
use super::kept::{ItemKey, KeptField};
use super::path::{self, Path, PathSegment};
use super::version::{Side, Sides, Version, suggestion};
use super::{edits, gaps};

pub(crate) struct Plan {
    pub(crate) correspondence: Correspondence,
    /// Indexes of the pairs, with those whose path on that side is shortest first.
    pub(super) outermost_first: Sides<Vec<usize>>,
    pub(crate) edits: Vec<Sides<Rewrite>>,
    pub(super) kept: Vec<(Side, KeptField)>,
    /// Fields that only an edit can carry over, as no annotation may.
    pub(super) unkept: Vec<(Side, Path)>,
    pub(crate) discarded: Vec<(Side, Path)>,
    pub(super) retired: Vec<String>,
    /// Every path of both versions, as the annotations spell it.
    pub(super) paths: HashSet<String>,
    pub(crate) oversights: Vec<Oversight>,
}

/// A field that only one version has, that no rule names, and that no edit was seen to use.
pub(crate) struct Oversight {
    #[cfg_attr(not(feature = "testing"), expect(dead_code))]
    pub(crate) path: String,
    pub(crate) reason: String,
}

impl Plan {
    pub(crate) fn new(Declaration { definitions, rules }: Declaration) -> anyhow::Result<Self> {
        let versions = Sides::try_from_fn(|side| Version::new(&definitions[side]))?;
        let Sides { spoke, hub } = &versions;
        let subject = format!(
            "cannot convert {} between {} and {}",
            hub.crd_name, spoke.name, hub.name
        );
        ensure!(
            spoke.crd_name == hub.crd_name,
            "{subject}: the spoke is of {}",
            spoke.crd_name
        );
        ensure!(
            spoke.name != hub.name,
            "{subject}: the hub cannot be its own spoke"
        );
        Self::check(versions, rules).context(subject)
    }

    pub(crate) fn version(&self, side: Side) -> &Version {
        &self.correspondence.versions[side]
    }

    fn check(versions: Sides<Version>, rules: Rules) -> anyhow::Result<Self> {
        let mut pairs = Vec::new();
        for (texts, rewrites) in rules.pairs {
            let paths = Sides::try_from_fn(|side| versions[side].field(&texts[side]))?;
            pairs.push(Pair { paths, rewrites });
        }
        let by_depth = |side| {
            let mut indexes: Vec<_> = (0..pairs.len()).collect();
            indexes.sort_by_key(|&index| pairs[index].paths[side].len());
            indexes
        };
        let paths = (Side::BOTH.iter())
            .flat_map(|&side| versions[side].schema.paths_under(&Path::default()))
            .map(|path| path.to_string())
            .collect();
        let mut plan = Self {
            paths,
            retired: Vec::new(),
            outermost_first: Sides {
                spoke: by_depth(Side::Spoke),
                hub: by_depth(Side::Hub),
            },
            correspondence: Correspondence::new(versions, pairs)?,
            edits: rules.edits,
            kept: Vec::new(),
            discarded: Vec::new(),
            unkept: Vec::new(),
            oversights: Vec::new(),
        };
        for (text, fate) in &rules.singles {
            plan.add_single(text, *fate)?;
        }
        for text in &rules.retired {
            let path = Path::parse(text)?.to_string();
            ensure!(
                !plan.paths.contains(&path),
                "{path} is still in a version; `retire` it once no version has it"
            );
            plan.retired.push(path);
        }
        for side in Side::BOTH {
            plan.cover_gaps(side)?;
        }
        Ok(plan)
    }

    fn add_single(&mut self, text: &str, fate: Fate) -> anyhow::Result<()> {
        let path = Path::parse(text)?;
        let side = self.sole_owner(&path)?;
        let pairs = self
            .correspondence
            .pairs
            .iter()
            .map(|pair| &pair.paths[side]);
        let overlapping = (pairs
            .chain(self.singles(side))
            .find(|it| it.starts_with(&path)))
        .or_else(|| self.singles(side).find(|it| path.starts_with(it)));
        if let Some(other) = overlapping {
            bail!("the rules for {path} and {other} overlap");
        }
        if fate == Fate::Discarded {
            ensure!(
                !path.split_scope().1.is_empty(),
                "{path} does not end in a field"
            );
            self.discarded.push((side, path));
            return Ok(());
        }
        ensure!(
            fate == Fate::KeptThoughForgeable || !self.is_protected(&path),
            "keeping {path} in an annotation would let anyone who can edit the object set it; \
             add the field to both versions, or call `discard` or `keep_forgeable`"
        );
        let field = self.kept_field(side, path, path::bracketed(text))?;
        self.kept.push((side, field));
        Ok(())
    }

    /// Keeps what the project forgot to, or fails if it cannot: a warning is easily missed.
    fn cover_gaps(&mut self, side: Side) -> anyhow::Result<()> {
        let declared: Vec<_> = self.singles(side).collect();
        let has_edits = !self.edits.is_empty();
        for path in gaps::find(&self.correspondence, side, &declared, has_edits)? {
            let owner = &self.version(side).name;
            let (field, calls) = if self.is_protected(&path) {
                (None, "`rename`, `convert`, `discard` or `keep_forgeable`")
            } else {
                let keep = |key| self.kept_field(side, path.clone(), std::iter::repeat(key));
                let field = keep("").or_else(|_| keep(ItemKey::POSITION)).ok();
                (field, "`keep`, `rename`, `convert` or `discard`")
            };
            let reason = format!("only {owner} has {path}; choose what happens to it with {calls}");
            ensure!(field.is_some() || has_edits, reason);
            if !(has_edits && edits::make_use_of(self, side, &path)) {
                let path = path.to_string();
                self.oversights.push(Oversight { path, reason });
            }
            if let Some(mut field) = field {
                field.yields_to_edits = has_edits;
                self.kept.push((side, field));
            } else {
                self.unkept.push((side, path));
            }
        }
        Ok(())
    }

    fn singles(&self, side: Side) -> impl Iterator<Item = &Path> {
        (self.kept.iter().map(|(owner, field)| (*owner, &field.path)))
            .chain(self.discarded.iter().map(|(owner, path)| (*owner, path)))
            .filter_map(move |(owner, path)| (owner == side).then_some(path))
    }

    fn sole_owner(&self, path: &Path) -> anyhow::Result<Side> {
        let versions = Side::BOTH.map(|side| self.version(side));
        let mut owners = (Side::BOTH.into_iter())
            .filter(|&side| self.version(side).schema.at(path).is_some())
            .peekable();
        ensure!(
            owners.peek().is_some(),
            "neither version has a field {path}{}",
            suggestion(path, versions)
        );
        owners
            .find(|&side| self.correspondence.counterpart(side, path).is_none())
            .with_context(|| format!("both versions have {path}, so it carries over by itself"))
    }

    /// Whether writing `path` takes a permission that writing annotations does not.
    fn is_protected(&self, path: &Path) -> bool {
        path[0].field() == Some("status")
            && (Side::BOTH.iter()).any(|&side| self.version(side).has_status_subresource)
    }

    /// `written_keys` are what stands between the brackets of each list on the way.
    fn kept_field<'a>(
        &self,
        side: Side,
        path: Path,
        mut written_keys: impl Iterator<Item = &'a str>,
    ) -> anyhow::Result<KeptField> {
        let root = &self.version(side).schema;
        let is_shared = |path: &Path| self.correspondence.counterpart(side, path).is_some();
        let shared_length = (0..path.len()).rfind(|&length| is_shared(&path.prefix(length)));
        let (scope, fields) = path.split_scope();
        let shared_parents = (shared_length.and_then(|length| length.checked_sub(scope.len())))
            .filter(|_| !fields.is_empty())
            .with_context(|| format!("only one version has the items in {path}; keep them all"))?;
        let mut item_keys = Vec::new();
        for length in path.fan_outs() {
            let container = path.prefix(length - 1);
            item_keys.push(match path[length - 1] {
                PathSegment::Items => ItemKey::choose(
                    written_keys.next().unwrap_or_default(),
                    &container,
                    root.at(&container).context("the path was found before")?,
                    |field| root.at(field).is_some() && is_shared(field),
                )?,
                _ => ItemKey::MapKey,
            });
        }
        Ok(KeptField {
            name: path.to_string(),
            schema: root.at(&path).context("the path was found before")?.clone(),
            path,
            item_keys,
            shared_parents,
            yields_to_edits: false,
        })
    }
}
