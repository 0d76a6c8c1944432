//! Whatever name Kubernetes allows must give valid Rust and valid Kubernetes names.

use crate::markers::{self, SourceFile};
use crate::model::catalogue::Resource;
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Stub, Subject};
use crate::model::webhook::{Enforcement, FailurePolicy, Phase};
use crate::scaffold::{api, handler};
use proptest::prelude::*;

use crate::testing::seeded;

const GROUP: &str = "[a-z0-9]([a-z0-9-]{0,50}[a-z0-9])?(\\.[a-z0-9]{1,40}){1,4}";
const KIND: &str =
    "Self|Type|Match|Request|State|Option|Box|gen|[A-Za-z]([A-Za-z0-9-]{0,57}[A-Za-z0-9])?";

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_custom_resource_gives_source_that_reads_back(group in GROUP, version in "[a-z][a-z0-9]{0,12}", kind in KIND, name in proptest::option::of("[a-z0-9]{1,63}")) {
        let settings = Settings::new("hooks".parse().unwrap(), "example.com".parse().unwrap());
        let mut resource = Resource::custom(group.parse().unwrap(), version.parse().unwrap(), kind.parse().unwrap(), "things".parse().unwrap(), true, None);
        resource.rust_type = Some(api::rust_type(&resource).unwrap());
        let identity = Identity { phase: Phase::Mutating, subject: Subject::One(Box::new(resource.clone())), name: name.map(|name| name.parse().unwrap()) };
        let (path, rules) = (identity.default_path().unwrap(), identity.rules(&[]).unwrap());
        let stub = Stub { identity, path, rules, failure_policy: FailurePolicy::Fail, enforcement: Enforcement::Deny, image_updates: false, bundle: None };
        let sources = [
            SourceFile::new(api::types_path(&resource), api::types(&resource).unwrap()),
            SourceFile::new(stub.identity.file(), handler::render(&stub, &settings, None).unwrap()),
        ];
        for source in &sources {
            prop_assert!(syn::parse_file(source.text()).is_ok(), "{}", source.text());
        }
        let blueprint = markers::read(&sources, &settings).map_err(|report| TestCaseError::fail(report.to_string()))?.0;
        prop_assert_eq!(&blueprint.kinds[0].resource, &resource);
        prop_assert_eq!(&blueprint.registrations[0].webhook.rules, &stub.rules);
    }
}
