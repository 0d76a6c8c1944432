//! From what a user typed to one resource.

use anyhow::{Context, Result, bail, ensure};

use super::catalogue::{BUILT_IN, Resource, is_built_in};
use super::names::{Domain, Group, Kind, Plural, Version, spoken_group};
use super::suggest::{choose, nearest};

/// The words that select a resource.
#[derive(Clone, Debug)]
pub struct Query {
    /// A full or short group; by default, the kind's only group.
    pub group: Option<Group>,
    /// By default, the kind's preferred version.
    pub version: Option<Version>,
    /// A kind, plural or short name.
    pub kind: Kind,
    /// The plural of a kind that kb-rs does not know.
    pub plural: Option<Plural>,
    /// A subresource of the kind.
    pub subresource: Option<String>,
}

/// A resource, and whether its plural is only a guess.
#[derive(Clone, Debug)]
pub struct Found {
    /// The resource.
    pub resource: Resource,
    /// True for an unknown kind given without `--plural`.
    pub plural_is_guessed: bool,
}

/// The resources that a project can name.
pub struct Known<'a> {
    domain: &'a Domain,
    custom: Vec<Resource>,
}

impl<'a> Known<'a> {
    /// The built-in resources, and `custom` ones with their subresources.
    pub fn new<'r>(domain: &'a Domain, custom: impl IntoIterator<Item = &'r Resource>) -> Self {
        Self {
            domain,
            custom: custom
                .into_iter()
                .flat_map(Resource::with_custom_subresources)
                .collect(),
        }
    }

    /// Every known resource.
    pub fn all(&self) -> impl Iterator<Item = &Resource> + Clone {
        BUILT_IN.iter().chain(&self.custom)
    }

    /// Finds the one resource that `query` means, which webhooks must be able to see.
    pub fn find(&self, query: &Query) -> Result<Found> {
        let groups = query
            .group
            .as_ref()
            .map(|group| self.groups_called(group, &query.kind))
            .transpose()?;
        let in_groups = self.all().filter(|resource| {
            groups
                .as_ref()
                .is_none_or(|groups| groups.contains(&resource.group))
        });
        let mut named: Vec<_> = in_groups
            .clone()
            .filter(|resource| resource.subresource.is_none() && resource.answers_to(&query.kind))
            // With no group, an Eviction is a Pod's subresource, and not this alpha kind.
            .filter(|resource| groups.is_some() || !resource.is("lifecycle.k8s.io", "evictions"))
            .collect();
        named.sort_by_key(|resource| {
            (
                &resource.group,
                std::cmp::Reverse(resource.version.priority()),
            )
        });

        let is_foreign = |group: &Group| !is_built_in(group) && query.group.as_ref() == Some(group);
        let (Some(first), Some(last)) = (named.first(), named.last()) else {
            // --plural says that the kind is meant, however like a known one it is.
            let is_near_miss = query.plural.is_none()
                && in_groups.clone().any(|resource| {
                    strsim::osa_distance(&query.kind.to_lowercase(), &resource.kind.to_lowercase())
                        == 1
                });
            return match groups.as_deref() {
                Some([group, ..]) if is_foreign(group) && !is_near_miss => foreign(group, query),
                _ => Err(self.unknown_kind(query, in_groups)),
            };
        };
        if first.group != last.group {
            let mut choices: Vec<_> = named
                .iter()
                .map(|resource| format!("--group {}", resource.group.spoken()))
                .collect();
            choices.dedup();
            bail!(
                "{} is a kind in more than one group; pass {}",
                first.kind,
                choices.join(" or ")
            );
        }
        let main = match &query.version {
            None => first,
            Some(version) => match named.iter().find(|resource| resource.version == *version) {
                Some(resource) => resource,
                None if is_foreign(&first.group) && !first.group.ends_with(&**self.domain) => {
                    let plural = Some(first.plural.clone());
                    return foreign(
                        &first.group,
                        &Query {
                            kind: first.kind.clone(),
                            plural,
                            ..query.clone()
                        },
                    );
                }
                None => {
                    let versions: Vec<_> =
                        named.iter().map(|resource| &*resource.version).collect();
                    bail!(
                        "{} has no version {version}; use one of: {}",
                        first.kind,
                        versions.join(", ")
                    );
                }
            },
        };
        if let Some(plural) = &query.plural {
            ensure!(
                *plural == main.plural,
                "the plural of {} is {}, not {plural}; leave --plural out",
                main.kind,
                main.plural
            );
        }
        let family = self.all().filter(|resource| {
            resource.is(&main.group, &main.plural) && resource.version == main.version
        });
        Ok(Found {
            resource: pick_subresource(family, query)?,
            plural_is_guessed: false,
        })
    }

    /// The groups that `word` may mean: itself, or what it is short for.
    fn groups_called(&self, word: &Group, kind: &Kind) -> Result<Vec<Group>> {
        let mut groups: Vec<_> = self.all().map(|resource| &resource.group).collect();
        groups.sort();
        groups.dedup();
        let own = word.under(self.domain).ok().filter(|_| !word.is_empty());
        let is_short_for = |group: &Group| {
            let abbreviates = group
                .strip_prefix(&**word)
                .is_some_and(|rest| rest.starts_with('.'));
            group == word || own.as_ref() == Some(group) || (abbreviates && is_built_in(group))
        };
        let matches: Vec<_> = groups
            .iter()
            .copied()
            .filter(|group| is_short_for(group))
            .cloned()
            .collect();
        if !matches.is_empty() {
            return Ok(matches);
        }
        let Some(mut advice) = misspelt_group(word, groups.iter().map(|group| &***group)) else {
            return Ok(vec![word.clone()]);
        };
        let mut homes = (self.all().filter(|resource| resource.answers_to(kind)))
            .map(|resource| resource.group.spoken());
        if !homes.clone().any(|home| advice.contains(home))
            && let Some(home) = homes.next()
        {
            advice = format!("{kind} is in `{home}`");
        }
        bail!("there is no API group {:?}; {advice}", &**word)
    }

    fn unknown_kind<'r>(
        &self,
        query: &Query,
        in_groups: impl Iterator<Item = &'r Resource> + Clone,
    ) -> anyhow::Error {
        let kind = &query.kind;
        let place = query
            .group
            .as_ref()
            .map(|group| format!(" in the group {}", group.spoken()))
            .unwrap_or_default();
        let elsewhere = self.all().find(|resource| resource.answers_to(kind));
        let as_subresource = self.all().find(|resource| {
            *resource.kind != resource.object_kind
                && resource.object_kind.eq_ignore_ascii_case(kind)
        });
        let by_plural = || nearest(kind, in_groups.clone().map(|resource| &*resource.plural));
        let advice = if let Some(resource) = as_subresource {
            format!(
                "it is a subresource, as in --kind {} --subresource {}",
                resource.kind,
                resource.subresource.as_deref().unwrap_or_default()
            )
        } else if let Some(resource) = elsewhere {
            format!("pass --group {}", resource.group.spoken())
        } else if let Some(near) =
            nearest(kind, in_groups.clone().map(|resource| &*resource.kind)).or_else(by_plural)
        {
            format!("did you mean `{near}`?")
        } else {
            "for a custom resource pass its full --group and its --version, or --crd FILE, or make \
             it with `kb-rs create api`"
                .to_owned()
        };
        anyhow::anyhow!("there is no kind {kind}{place}; {advice}")
    }
}

/// What to write instead of `word`, unless it can be a third party's group.
pub fn misspelt_group<'a>(
    word: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Option<String> {
    if word.contains('.') {
        // One edit only: networking.x-k8s.io is two from networking.k8s.io, and is real.
        let mut built_in = known.filter(|group| is_built_in(group));
        let near = built_in.find(|group| {
            strsim::osa_distance(word, group) == 1
                || group.strip_suffix(".k8s.io") == Some(word)
                || word.strip_suffix(".k8s.io") == Some(spoken_group(group))
        });
        return near.map(|group| format!("did you mean `{}`?", spoken_group(group)));
    }
    let short = |group: &'a str| spoken_group(group.split('.').next().unwrap_or(group));
    Some(match nearest(word, known.clone().map(short)) {
        Some(near) => format!(
            "did you mean `{}`?",
            known
                .clone()
                .find(|group| !group.is_empty() && short(group) == near)
                .unwrap_or(near)
        ),
        None => "a custom resource's group has a dot, as in cert-manager.io".to_owned(),
    })
}

/// A kind in somebody else's group, taken as given.
fn foreign(group: &Group, query: &Query) -> Result<Found> {
    let version = query.version.clone().with_context(|| {
        format!(
            "kb-rs does not know the versions of {} in {group}; pass --version, or --crd FILE",
            query.kind
        )
    })?;
    let plural = match &query.plural {
        Some(plural) => plural.clone(),
        None => query.kind.guess_plural().context("pass --plural")?,
    };
    let family = Resource::custom(
        group.clone(),
        version,
        query.kind.clone(),
        plural,
        true,
        None,
    )
    .with_custom_subresources();
    Ok(Found {
        resource: pick_subresource(family.iter(), query)?,
        plural_is_guessed: query.plural.is_none(),
    })
}

fn pick_subresource<'a>(
    family: impl Iterator<Item = &'a Resource> + Clone,
    query: &Query,
) -> Result<Resource> {
    let Some(resource) = family
        .clone()
        .find(|resource| resource.subresource == query.subresource)
    else {
        let wanted = query.subresource.as_deref().unwrap_or_default();
        let choices: Vec<_> = family
            .filter(|resource| !resource.operations.is_empty())
            .filter_map(|resource| resource.subresource.as_deref())
            .collect();
        ensure!(
            !choices.is_empty(),
            "{} has no subresources; leave --subresource out",
            query.kind
        );
        bail!(
            "{} has no subresource {wanted:?}; {}",
            query.kind,
            choose(wanted, choices)
        );
    };
    ensure!(!resource.operations.is_empty(), "{}", never_seen(resource));
    Ok(resource.clone())
}

/// Why a resource with no operations, or a token or access review, cannot have a webhook.
pub fn never_seen(resource: &Resource) -> String {
    let reason = match &*resource.group {
        "admissionregistration.k8s.io" => {
            "Kubernetes exempts admission configuration, so that a broken webhook can be removed; \
             guard it with RBAC"
        }
        _ if resource.is_auth_review() => {
            "Kubernetes exempts token and access reviews from 1.37 on, so that a broken webhook \
             cannot lock everyone out; guard it with RBAC"
        }
        _ => "it can only be read, and reads do not pass through admission; guard it with RBAC",
    };
    format!("webhooks never see {}: {reason}", resource.name())
}
