//! What `+kb-rs:conversion` declares, and whether every version can reach its hub.

use std::collections::BTreeMap;

use super::definitions::{Marker, MarkerKind};
use super::diagnostic::{Diagnostic, Report};
use super::modules::Modules;
use super::{Function, Scanned};
use crate::model::blueprint::{Conversion, CustomKind};
use crate::model::names::{Group, Plural};

pub fn read(
    files: &[Scanned],
    modules: &Modules,
    kinds: &[CustomKind],
    report: &mut Report,
) -> Vec<Conversion> {
    let mut by_crd = BTreeMap::<_, Vec<(Conversion, &Marker)>>::new();
    for file in files {
        for (function, markers) in
            file.marked_functions(|kind| kind == MarkerKind::Conversion, report)
        {
            for marker in markers {
                if let Some(conversion) =
                    report.keep(conversion(file, function, marker, modules, kinds))
                {
                    by_crd
                        .entry(conversion.crd.clone())
                        .or_default()
                        .push((conversion, marker));
                }
            }
        }
    }
    for spokes in by_crd.values() {
        report.keep(check_spokes(spokes, kinds));
    }
    by_crd
        .into_values()
        .flatten()
        .map(|(conversion, _)| conversion)
        .collect()
}

fn conversion(
    file: &Scanned,
    function: &Function,
    marker: &Marker,
    modules: &Modules,
    kinds: &[CustomKind],
) -> Result<Conversion, Diagnostic> {
    let conversion = Conversion {
        crd: format!(
            "{}.{}",
            marker.required::<Plural>("resource")?,
            marker.required::<Group>("group")?
        ),
        hub: marker.required("hub")?,
        spoke: marker.required("spoke")?,
        function: modules.reach_function(file, function)?,
        place: marker.span.place(),
    };
    if conversion.hub == conversion.spoke {
        return Err(Diagnostic::error(
            marker.span_of("spoke", None),
            "the hub cannot be its own spoke; name the other version",
        ));
    }
    let Some(parameter) = function
        .parameters
        .first()
        .filter(|parameter| parameter.type_paths.len() == 3)
    else {
        return Err(Diagnostic::error(
            &function.name_span,
            "this is not a conversion function; give it one parameter, of type `&mut \
             Conversion<Spoke, Hub>`",
        ));
    };
    let is_own = kinds
        .iter()
        .any(|kind| kind.resource.crd_name() == conversion.crd);
    for (argument, version, written) in [
        ("spoke", &conversion.spoke, &parameter.type_paths[1]),
        ("hub", &conversion.hub, &parameter.type_paths[2]),
    ] {
        let paths = file.outline.resolve(written);
        let taken = kinds.iter().map(|kind| &kind.resource).find(|resource| {
            resource
                .rust_type
                .as_ref()
                .is_some_and(|path| paths.iter().any(|each| each == path.as_str()))
        });
        let exists = kinds.iter().any(|kind| {
            kind.resource.crd_name() == conversion.crd && kind.resource.version == *version
        });
        if let Some(taken) =
            taken.filter(|taken| taken.crd_name() != conversion.crd || taken.version != *version)
        {
            let message = format!(
                "the marker's {argument} is {} {version}, but the function's is {} {}; make them \
                 agree",
                conversion.crd,
                taken.crd_name(),
                taken.version
            );
            return Err(Diagnostic::error(marker.span_of(argument, None), message)
                .related(&parameter.span, "the function's types"));
        } else if is_own && !exists {
            return Err(Diagnostic::error(
                marker.span_of(argument, None),
                format!(
                    "{} has no version {version}; add it with `kb-rs create api`",
                    conversion.crd
                ),
            ));
        }
    }
    Ok(conversion)
}

fn check_spokes(spokes: &[(Conversion, &Marker)], kinds: &[CustomKind]) -> Result<(), Diagnostic> {
    let (first, first_marker) = &spokes[0];
    for (index, (conversion, marker)) in spokes.iter().enumerate() {
        if conversion.hub != first.hub {
            let error = Diagnostic::error(
                marker.span_of("hub", None),
                format!(
                    "{} has two hubs; convert every spoke to the same version",
                    first.crd
                ),
            );
            return Err(error.related(first_marker.span_of("hub", None), "the other hub"));
        }
        if let Some((_, earlier)) = spokes[..index]
            .iter()
            .find(|(earlier, _)| earlier.spoke == conversion.spoke)
        {
            let error = Diagnostic::error(
                marker.span_of("spoke", None),
                format!(
                    "{} is converted twice; keep one of the functions",
                    conversion.spoke
                ),
            );
            return Err(error.related(earlier.span_of("spoke", None), "first converted here"));
        }
    }
    let mut versions = kinds
        .iter()
        .map(|kind| &kind.resource)
        .filter(|resource| resource.crd_name() == first.crd);
    match versions.find(|resource| {
        resource.version != first.hub
            && spokes
                .iter()
                .all(|(conversion, _)| conversion.spoke != resource.version)
    }) {
        None => Ok(()),
        Some(stranded) => {
            let command = format!(
                "kb-rs create webhook --group {} --version {} --kind {} --conversion",
                stranded.group, first.hub, stranded.kind
            );
            Err(Diagnostic::error(
                first_marker.span_of("hub", None),
                format!(
                    "nothing converts {} to this hub; run `{command}`, naming every other version \
                     in --spoke",
                    stranded.version
                ),
            ))
        }
    }
}
