//! Checks that a conversion loses and changes nothing.

mod difference;
mod generator;
mod pattern;

use std::marker::PhantomData;

use anyhow::{Context, bail, ensure};
use kube::CustomResourceExt;
use serde::Serialize;
use serde_json::{Value, json};

use self::generator::{Examples, Generator};
use crate::conversion::plan::Plan;
use crate::conversion::schema::Schema;
use crate::conversion::version::Side;
use crate::conversion::{Conversion, Converter, Unanswered, declare};
use crate::memory::Pool;

/// How many objects are generated from each version's schema.
const OBJECTS: u64 = 300;

static UNLIMITED: Pool = Pool::new(usize::MAX, 0);

/// Panics, naming the field, unless objects generated from each version's schema come back the
/// same from the other version. [`ConversionTest`] does this with more control.
#[track_caller]
pub fn assert_round_trips<Spoke: CustomResourceExt, Hub: CustomResourceExt>(
    convert: impl FnOnce(&mut Conversion<Spoke, Hub>),
) {
    ConversionTest::new(convert).assert_round_trips();
}

/// Runs a conversion as the server does, from the bytes of a review to the bytes of its reply,
/// and prunes the result as the API server does.
///
/// Its methods panic on a failure, with the conversion function's whole error.
#[must_use]
pub struct ConversionTest<Spoke, Hub> {
    converter: Converter,
    examples: Vec<(Side, Examples)>,
    versions: PhantomData<fn(Spoke, Hub)>,
}

impl<Spoke: CustomResourceExt, Hub: CustomResourceExt> ConversionTest<Spoke, Hub> {
    /// Checks the paths in `convert` against both schemas.
    #[track_caller]
    pub fn new(convert: impl FnOnce(&mut Conversion<Spoke, Hub>)) -> Self {
        Self {
            converter: or_panic(Converter::new([declare(convert)])),
            examples: Vec::new(),
            versions: PhantomData,
        }
    }

    /// The values to try for a field of the spoke whose schema allows more than is really used.
    #[track_caller]
    pub fn spoke_values(self, path: &str, values: impl IntoIterator<Item: Serialize>) -> Self {
        self.values(Side::Spoke, path, values)
    }

    /// The same for a field of the hub.
    #[track_caller]
    pub fn hub_values(self, path: &str, values: impl IntoIterator<Item: Serialize>) -> Self {
        self.values(Side::Hub, path, values)
    }

    /// Converts an object of the spoke. Its `apiVersion` and `kind` are filled in.
    #[track_caller]
    pub fn to_hub(&self, object: Value) -> Value {
        or_panic(self.convert(Side::Spoke, object))
    }

    /// Converts an object of the hub. Its `apiVersion` and `kind` are filled in.
    #[track_caller]
    pub fn to_spoke(&self, object: Value) -> Value {
        or_panic(self.convert(Side::Hub, object))
    }

    /// Takes generated objects, whole and partial, to the other version and back. They are the
    /// same on every run. Null and an empty object count as absent.
    #[track_caller]
    pub fn assert_round_trips(&self) {
        or_panic(self.check_round_trips());
    }

    #[track_caller]
    fn values(
        mut self,
        side: Side,
        path: &str,
        values: impl IntoIterator<Item: Serialize>,
    ) -> Self {
        let path = or_panic(self.plan().version(side).field(path));
        let values: Vec<_> = values.into_iter().map(|value| json!(value)).collect();
        assert!(!values.is_empty(), "no values are given for {path}");
        self.examples.push((side, Examples { path, values }));
        self
    }

    fn plan(&self) -> &Plan {
        &self.converter.plans[0]
    }

    fn check_round_trips(&self) -> anyhow::Result<()> {
        // An edit may use a field only beside others, so there the round trips decide.
        if self.plan().edits.is_empty() {
            self.refuse_oversights(|_| true)?;
        }
        for seed in 0..OBJECTS {
            for side in Side::BOTH {
                let examples = self.examples.iter().filter(|(owner, _)| *owner == side);
                let generator = Generator::new(seed, examples.map(|(_, it)| it).collect());
                let object = generator.object(self.plan().version(side));
                if let Err(error) = self.round_trip(side, &object) {
                    bail!("{error:#}\nthe object was {object}");
                }
            }
        }
        Ok(())
    }

    fn refuse_oversights(&self, is_real: impl Fn(&str) -> bool) -> anyhow::Result<()> {
        let real = (self.plan().oversights.iter()).filter(|it| is_real(&it.path));
        let reasons: Vec<_> = real.map(|it| it.reason.as_str()).collect();
        ensure!(reasons.is_empty(), reasons.join("\n"));
        Ok(())
    }

    fn round_trip(&self, from: Side, object: &Value) -> anyhow::Result<()> {
        let [here, there] = [from, from.other()].map(|side| self.plan().version(side));
        let converted = self.convert(from, object.clone())?;
        if let Some(path) = there
            .schema
            .first_unacceptable(&converted, &Schema::fits_type)
        {
            let path = path.trim_start_matches('.');
            bail!(
                "{path} gets a value that {} does not allow, in {converted}",
                there.name
            );
        }
        let annotations = converted["metadata"]["annotations"].as_object();
        self.refuse_oversights(|path| {
            let piece = format!("{{{}:", json!(path));
            let mut values = annotations
                .into_iter()
                .flatten()
                .filter_map(|(_, it)| it.as_str());
            values.any(|value| value.starts_with(&piece))
        })?;
        let returned = self.convert(from.other(), converted)?;
        let discarded = self
            .plan()
            .discarded
            .iter()
            .filter(|(side, _)| *side == from);
        let discarded: Vec<_> = discarded.map(|(_, path)| &**path).collect();
        match difference::first(object, &returned, &discarded) {
            Some(difference) => bail!(
                "{difference}, going from {} to {} and back",
                here.name,
                there.name
            ),
            None => Ok(()),
        }
    }

    fn convert(&self, from: Side, mut object: Value) -> anyhow::Result<Value> {
        let [source, target] = [from, from.other()].map(|side| self.plan().version(side));
        object["apiVersion"] = json!(source.api_version);
        object["kind"] = json!(source.kind);
        let request =
            json!({"uid": "test", "desiredAPIVersion": target.api_version, "objects": [object]});
        let review = json!({"request": request}).to_string();
        let reply = match self
            .converter
            .answer(review.as_bytes(), &mut UNLIMITED.reservation())
        {
            Ok(reply) => reply,
            Err(Unanswered::NotAReview(error)) => bail!(error),
            Err(Unanswered::NoMemory) => bail!("out of memory"),
        };
        if let Some(fault) = reply.fault {
            let details = fault.withheld.map(|words| format!(" (in full: {words})"));
            bail!(
                "{}{}\nif real objects never hold such a value, list some that they do with \
                 ConversionTest's `spoke_values` or `hub_values`",
                fault.reason,
                details.unwrap_or_default()
            );
        }
        let mut reply: Value = serde_json::from_slice(&reply.body)?;
        let converted = reply.pointer_mut("/response/convertedObjects/0");
        let mut converted = converted.context("the reply has no object")?.take();
        target.schema.prune(&mut converted);
        Ok(converted)
    }
}

#[track_caller]
fn or_panic<T>(result: anyhow::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error:#}"),
    }
}
