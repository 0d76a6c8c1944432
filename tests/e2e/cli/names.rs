//! Whatever name Kubernetes allows must give valid Rust and valid Kubernetes names.

use kb_rs::markers::{self, SourceFile};
use kb_rs::model::catalogue::Resource;
use kb_rs::model::names::{ProjectName, is_lettered_label, slug};
use kb_rs::model::selector::Selector;
use kb_rs::model::settings::Settings;
use kb_rs::model::stub::{Identity, Stub, Subject};
use kb_rs::model::webhook::{Enforcement, FailurePolicy, Phase};
use kb_rs::scaffold::{api, handler};
use proptest::prelude::*;

use crate::support::seeded;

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
        let stub = Stub { identity, path, rules, failure_policy: FailurePolicy::Fail, enforcement: Enforcement::Deny };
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

    #[test]
    fn any_accepted_folder_name_leaves_room_for_the_service(folder in "\\PC{0,60}") {
        if let Ok(name) = slug(&folder).parse::<ProjectName>() {
            prop_assert!(is_lettered_label(&(name.to_string() + "-webhook-service")));
        }
    }

    #[test]
    fn a_selector_reads_back_as_it_prints(text in "(!?[a-c]|[a-c] ?(=|==|!=) ?[x-z]?|[a-c] (in|notin) \\([x-z](, ?[x-z])?\\))(, ?(!?[d-f]|[d-f]=[x-z])){0,3}") {
        let selector: Selector = text.parse().unwrap();
        let again: Selector = selector.to_string().replace("()", "(,)").parse().unwrap();
        for value in ["", "x", "y", "z"] {
            for keys in ["", "a", "abc", "def", "abcdef"] {
                let labels = keys.chars().map(|key| (key.to_string(), value.to_owned())).collect();
                prop_assert_eq!(selector.matches(&labels), again.matches(&labels));
            }
        }
    }
}
