//! Finds the way from an object's version to the one that is wanted, through the hub.

use anyhow::ensure;

use super::fault::Fault;
use super::kept::Kept;
use super::lazy_json::LazyJson;
use super::leg::Leg;
use super::loss::Loss;
use super::plan::{Oversight, Plan};
use super::version::{Side, Version};
use super::{Declaration, Declare, unknown};

/// Every conversion in a project.
pub(crate) struct Converter {
    pub(crate) plans: Vec<Plan>,
}

impl Converter {
    /// `None` for a project with no conversions.
    pub(crate) fn start(declared: Vec<Declare>) -> anyhow::Result<Option<Self>> {
        let converter = Self::new(declared.into_iter().map(|declare| declare()))?;
        for plan in &converter.plans {
            let Version { crd_name, name, .. } = plan.version(Side::Spoke);
            for Oversight { reason, .. } in &plan.oversights {
                tracing::warn!(
                    crd = crd_name,
                    spoke = name,
                    reason,
                    "a conversion is incomplete"
                );
            }
        }
        Ok((!converter.plans.is_empty()).then_some(converter))
    }

    pub(crate) fn new(declarations: impl IntoIterator<Item = Declaration>) -> anyhow::Result<Self> {
        let mut plans = Vec::<Plan>::new();
        for declaration in declarations {
            let plan = Plan::new(declaration)?;
            for earlier in &plans {
                check_compatible(earlier, &plan)?;
            }
            plans.push(plan);
        }
        Ok(Self { plans })
    }

    pub(crate) fn crd_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = (self.plans.iter())
            .map(|plan| plan.version(Side::Hub).crd_name.as_str())
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Returns a sentence for each field that was dropped, or may be.
    pub(super) fn convert<'a>(
        &'a self,
        object: &mut LazyJson<'a>,
        desired: &str,
    ) -> Result<Vec<String>, Fault> {
        let mut text_of = |name| match object.member(name)? {
            Some(value) => Ok(value.decode::<String>()?),
            None => Err(Fault::new(format!("it has no {name}"))),
        };
        let (kind, current) = (text_of("kind")?, text_of("apiVersion")?);
        let legs = self.route(&kind, &current, desired)?;
        let legs = legs.iter().flatten();

        let Some(first) = legs.clone().next() else {
            return ensure_metadata(object).map(|()| Vec::new());
        };
        let source = first.plan.version(first.from);
        let plans =
            (self.plans.iter()).filter(|plan| plan.version(Side::Hub).crd_name == source.crd_name);
        let is_known = |path: &str| plans.clone().any(|plan| plan.paths.contains(path));

        let unknown_field = unknown::first(&source.schema, object)?.map(|path| path.to_string());
        let mut kept = Kept::detach(object)?;
        (plans.clone().flat_map(|plan| &plan.retired)).for_each(|path| kept.forget(path));
        // A newer server would put this one back, if the wanted version has it.
        let unknown_kept = kept.paths().find(|path| !is_known(path));
        let unknown = unknown_field.as_ref().or(unknown_kept).cloned();

        let mut losses = Vec::new();
        for leg in legs {
            losses.extend(leg.travel(object, &mut kept)?);
            *object.entry("apiVersion")? =
                LazyJson::of(&leg.plan.version(leg.from.other()).api_version);
        }
        losses.extend(kept.attach(object)?.into_iter().map(Loss::NoRoom));
        losses.extend(unknown.map(Loss::Unknown));
        let mut dropped = Vec::new();
        for loss in losses {
            loss.mark(object)?;
            let path = loss.path();
            // Any other path is text that a user wrote.
            let is_safe = is_known(path) || unknown_field.as_deref() == Some(path);
            dropped.push(loss.described(if is_safe { path } else { "an unknown field" }));
        }
        ensure_metadata(object)?;
        Ok(dropped)
    }

    fn route(
        &self,
        kind: &str,
        current: &str,
        desired: &str,
    ) -> Result<[Option<Leg<'_>>; 2], Fault> {
        let locate = |api_version: &str| {
            let mut sides = self
                .plans
                .iter()
                .flat_map(|plan| Side::BOTH.map(|side| (plan, side)));
            let found = sides.find(|(plan, side)| {
                let version = plan.version(*side);
                version.api_version == api_version && version.kind == kind
            });
            found.ok_or_else(|| Fault::new(format!("this server knows no {kind} in {api_version}")))
        };
        let (source, target) = (locate(current)?, locate(desired)?);
        if source.0.version(Side::Hub).crd_name != target.0.version(Side::Hub).crd_name {
            return Err(Fault::new(format!("{current} is another group")));
        }
        Ok(
            [(source, Side::Spoke), (target, Side::Hub)].map(|((plan, side), from)| {
                (side == Side::Spoke && current != desired).then_some(Leg { plan, from })
            }),
        )
    }
}

/// The API server sends pieces with no metadata, but takes none back.
fn ensure_metadata(object: &mut LazyJson<'_>) -> Result<(), Fault> {
    object.entry("metadata")?.make_object()?;
    Ok(())
}

fn check_compatible(first: &Plan, second: &Plan) -> anyhow::Result<()> {
    let [hub, other_hub] = [first, second].map(|plan| plan.version(Side::Hub));
    let [spoke, other_spoke] = [first, second].map(|plan| &plan.version(Side::Spoke).name);
    let crd = &hub.crd_name;
    if *crd != other_hub.crd_name {
        return Ok(());
    }
    ensure!(
        hub.name == other_hub.name,
        "{crd} has two hubs, {} and {}",
        hub.name,
        other_hub.name
    );
    ensure!(
        spoke != other_spoke,
        "{crd} has two conversions for {spoke}"
    );
    for (_, field) in first.kept.iter().filter(|(_, it)| !it.yields_to_edits) {
        ensure!(
            (second.kept.iter())
                .filter(|(_, it)| !it.yields_to_edits)
                .all(|(_, it)| it.name != field.name || it.schema.r#type == field.schema.r#type),
            "{spoke} and {other_spoke} of {crd} both keep {}, with different types",
            field.name
        );
    }
    Ok(())
}
