//! The AdmissionReview on the wire: what a webhook is sent, and what it answers.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::catalogue::Resource;
use crate::model::rule::Operation;

/// The same in every run, so that output can be compared.
const UID: &str = "00000000-0000-4000-8000-000000000000";

/// A review's `request`, without its objects.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    pub uid: String,
    pub kind: KindName,
    pub resource: ResourceName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sub_resource: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request_kind: Option<KindName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request_resource: Option<ResourceName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request_sub_resource: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub operation: Operation,
    #[serde(default)]
    pub user_info: User,
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    options: Value,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct KindName {
    #[serde(default)]
    group: String,
    version: String,
    pub kind: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct ResourceName {
    #[serde(default)]
    pub group: String,
    pub version: String,
    pub resource: String,
}

/// Who makes a request.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct User {
    username: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    uid: Option<String>,
    groups: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Value>,
}

impl User {
    /// One of Kubernetes' controllers, by its ServiceAccount.
    pub(super) fn controller(account: &str) -> Self {
        Self::new(
            format!("system:serviceaccount:kube-system:{account}"),
            Vec::new(),
        )
    }

    /// A user in `groups`, and in those that the API server adds when it impersonates.
    pub fn new(username: String, mut groups: Vec<String>) -> Self {
        let account = username.strip_prefix("system:serviceaccount:");
        if let Some((namespace, _)) = account.and_then(|account| account.split_once(':'))
            && groups.is_empty()
        {
            groups.push("system:serviceaccounts".into());
            groups.push(format!("system:serviceaccounts:{namespace}"));
        }
        let implied = ["system:authenticated", "system:unauthenticated"];
        if !groups.iter().any(|group| implied.contains(&group.as_str())) {
            groups.push(implied[usize::from(username == "system:anonymous")].into());
        }
        Self {
            username,
            groups,
            ..Self::default()
        }
    }
}

impl Attributes {
    /// `namespace` is empty for a cluster-scoped object, and `name` for one that is yet to get one.
    pub fn new(
        resource: &Resource,
        namespace: &str,
        name: &str,
        operation: Operation,
        user: &User,
    ) -> Self {
        let (group, version) = (resource.group.to_string(), resource.version.to_string());
        let kind = KindName {
            group: group.clone(),
            version: version.clone(),
            kind: resource.kind.to_string(),
        };
        let plural = ResourceName {
            group,
            version,
            resource: resource.plural.to_string(),
        };
        let options = match operation {
            Operation::Update => "UpdateOptions",
            Operation::Delete => "DeleteOptions",
            _ => "CreateOptions",
        };
        let is_namespace = resource.is("", "namespaces");
        Self {
            uid: UID.into(),
            request_kind: Some(kind.clone()),
            request_resource: Some(plural.clone()),
            request_sub_resource: None,
            kind,
            resource: plural,
            sub_resource: None,
            name: name.into(),
            namespace: if is_namespace { name } else { namespace }.into(),
            operation,
            user_info: user.clone(),
            dry_run: false,
            options: json!({"apiVersion": "meta.k8s.io/v1", "kind": options}),
        }
    }

    /// The JSON of the whole review.
    pub fn review(&self, object: &Value, old_object: &Value) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Review<'a> {
            kind: &'a str,
            api_version: &'a str,
            request: WithObjects<'a>,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct WithObjects<'a> {
            #[serde(flatten)]
            attributes: &'a Attributes,
            object: &'a Value,
            old_object: &'a Value,
        }
        serde_json::to_vec(&Review {
            kind: "AdmissionReview",
            api_version: "admission.k8s.io/v1",
            request: WithObjects {
                attributes: self,
                object,
                old_object,
            },
        })
    }
}

/// The body of a webhook's answer with HTTP status 200.
#[derive(Deserialize)]
pub(super) struct Reply {
    pub response: Response,
}

#[derive(Deserialize)]
pub(super) struct Response {
    pub allowed: bool,
    #[serde(default)]
    pub status: Status,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// A JSON Patch, in base64.
    pub patch: Option<String>,
}

/// Why a request was denied, or the body of an answer with any other HTTP status.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    field: String,
    message: String,
}

impl Status {
    /// What kubectl prints: the field errors, or else the message.
    pub fn reasons(self) -> Vec<String> {
        if self.details.causes.is_empty() {
            return self.message.lines().map(str::to_owned).collect();
        }
        let causes = self.details.causes.into_iter();
        (causes.map(|Cause { field, message }| format!("{field}: {message}"))).collect()
    }
}
