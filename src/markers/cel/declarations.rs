//! What a new match condition can call and read in Kubernetes 1.34 and later. Kubernetes 1.33 lacks
//! only the functions for semantic versions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::types::Type::{self, *};
use super::types::{Overload, list, map, optional};

/// Takes rows of names, then `:`, then overloads. A method's receiver is in square brackets.
macro_rules! declare {
    ($($($name:literal)+ : $($([$receiver:expr])? ($($parameter:expr),*) => $result:expr),+;)+) => {{
        let mut functions = BTreeMap::<_, Vec<_>>::new();
        $(
            let overloads = [$(Overload {
                receiver: None$(.or(Some($receiver)))?,
                parameters: vec![$($parameter),*],
                result: $result,
            }),+];
            $(functions.entry($name).or_default().extend_from_slice(&overloads);)+
        )+
        functions
    }};
}

/// The overloads of each function and operator.
pub static FUNCTIONS: LazyLock<BTreeMap<&str, Vec<Overload>>> = LazyLock::new(|| {
    declare! {
        "_&&_" "_||_": (Bool, Bool) => Bool;
        "!_" "@not_strictly_false": (Bool) => Bool;
        "_==_" "_!=_": (A, A) => Bool;
        "_?_:_": (Bool, A, A) => A;
        "_<_" "_<=_" "_>_" "_>=_": (Bool, Bool) => Bool, (String, String) => Bool,
            (Bytes, Bytes) => Bool, (Timestamp, Timestamp) => Bool, (Duration, Duration) => Bool;
        "_<_" "_<=_" "_>_" "_>=_": (Int, Int) => Bool, (Int, Uint) => Bool, (Int, Double) => Bool,
            (Uint, Int) => Bool, (Uint, Uint) => Bool, (Uint, Double) => Bool,
            (Double, Int) => Bool, (Double, Uint) => Bool, (Double, Double) => Bool;
        "_+_" "_-_" "_*_" "_/_" "_%_": (Int, Int) => Int, (Uint, Uint) => Uint;
        "_+_" "_-_" "_*_" "_/_": (Double, Double) => Double;
        "_+_" "_-_": (Duration, Duration) => Duration, (Timestamp, Duration) => Timestamp;
        "_+_": (String, String) => String, (Bytes, Bytes) => Bytes, (list(A), list(A)) => list(A),
            (Duration, Timestamp) => Timestamp;
        "_-_": (Timestamp, Timestamp) => Duration;
        "-_": (Int) => Int, (Double) => Double;
        "@in": (A, list(A)) => Bool, (A, map(A, B)) => Bool;
        "_[_]": (list(A), Int) => A, (map(A, B), A) => B, (optional(list(A)), Int) => optional(A),
            (optional(map(A, B)), A) => optional(B);
        "_[?_]": (list(A), Int) => optional(A), (map(A, B), A) => optional(B),
            (optional(list(A)), Int) => optional(A), (optional(map(A, B)), A) => optional(B);

        "dyn": (A) => Dyn;
        "type": (A) => Meta;
        "bool": (Bool) => Bool, (String) => Bool;
        "bytes": (Bytes) => Bytes, (String) => Bytes;
        "int": (Int) => Int, (Uint) => Int, (Double) => Int, (String) => Int, (Timestamp) => Int,
            (Duration) => Int;
        "uint": (Int) => Uint, (Uint) => Uint, (Double) => Uint, (String) => Uint;
        "double": (Int) => Double, (Uint) => Double, (Double) => Double, (String) => Double;
        "string": (String) => String, (Bool) => String, (Int) => String, (Uint) => String,
            (Double) => String, (Bytes) => String, (Timestamp) => String, (Duration) => String,
            (Ip) => String, (Cidr) => String;
        "timestamp": (Timestamp) => Timestamp, (String) => Timestamp, (Int) => Timestamp;
        "duration": (Duration) => Duration, (String) => Duration;
        "getDate" "getDayOfMonth" "getDayOfWeek" "getDayOfYear" "getFullYear" "getMonth" "getHours"
            "getMinutes" "getSeconds" "getMilliseconds": [Timestamp]() => Int,
            [Timestamp](String) => Int;
        "getHours" "getMinutes" "getSeconds" "getMilliseconds": [Duration]() => Int;

        "size": (String) => Int, (Bytes) => Int, (list(A)) => Int, (map(A, B)) => Int,
            [String]() => Int, [Bytes]() => Int, [list(A)]() => Int, [map(A, B)]() => Int;
        "contains" "startsWith" "endsWith" "matches": [String](String) => Bool;
        "matches": (String, String) => Bool;
        "lowerAscii" "upperAscii" "trim": [String]() => String;
        "charAt" "substring": [String](Int) => String;
        "substring": [String](Int, Int) => String;
        "replace": [String](String, String) => String, [String](String, String, Int) => String;
        "split" "findAll": [String](String) => list(String), [String](String, Int) => list(String);
        "find": [String](String) => String;
        "format": [String](list(Dyn)) => String;
        "strings.quote": (String) => String;
        "indexOf" "lastIndexOf": [String](String) => Int, [String](String, Int) => Int,
            [list(A)](A) => Int;

        "join": [list(String)]() => String, [list(String)](String) => String;
        "isSorted": [list(A)]() => Bool;
        "min" "max" "sum": [list(A)]() => A;
        "first" "last": [list(A)]() => optional(A);
        "sets.contains" "sets.equivalent" "sets.intersects": (list(A), list(A)) => Bool;

        "optional.of" "optional.ofNonZeroValue": (A) => optional(A);
        "optional.none": () => optional(A);
        "optional.unwrap": (list(optional(A))) => list(A);
        "unwrapOpt": [list(optional(A))]() => list(A);
        "hasValue": [optional(A)]() => Bool;
        "value": [optional(A)]() => A;
        "or": [optional(A)](optional(A)) => optional(A);
        "orValue": [optional(A)](A) => A;

        "isURL" "isQuantity" "isIP" "isCIDR" "isSemver" "ip.isCanonical": (String) => Bool;
        "url": (String) => Url;
        "getScheme" "getHost" "getHostname" "getPort" "getEscapedPath": [Url]() => String;
        "getQuery": [Url]() => map(String, list(String));
        "quantity": (String) => Quantity;
        "sign": (Quantity) => Int, [Quantity]() => Int;
        "isInteger": [Quantity]() => Bool;
        "asInteger": [Quantity]() => Int;
        "asApproximateFloat": [Quantity]() => Double;
        "add" "sub": [Quantity](Quantity) => Quantity, [Quantity](Int) => Quantity;
        "isLessThan" "isGreaterThan": [Quantity](Quantity) => Bool, [Semver](Semver) => Bool;
        "compareTo": [Quantity](Quantity) => Int, [Semver](Semver) => Int;
        "semver": (String) => Semver, (String, Bool) => Semver;
        "isSemver": (String, Bool) => Bool;
        "major" "minor" "patch": [Semver]() => Int;
        "ip": (String) => Ip, [Cidr]() => Ip;
        "family": [Ip]() => Int;
        "isUnspecified" "isLoopback" "isLinkLocalMulticast" "isLinkLocalUnicast" "isGlobalUnicast":
            [Ip]() => Bool;
        "cidr": (String) => Cidr;
        "containsIP": [Cidr](String) => Bool, [Cidr](Ip) => Bool;
        "containsCIDR": [Cidr](String) => Bool, [Cidr](Cidr) => Bool;
        "masked": [Cidr]() => Cidr;
        "prefixLength": [Cidr]() => Int;
        "format.named": (String) => optional(Format);
        "format.dns1123Label" "format.dns1123Subdomain" "format.dns1035Label" "format.qualifiedName"
            "format.dns1123LabelPrefix" "format.dns1123SubdomainPrefix" "format.dns1035LabelPrefix"
            "format.labelValue" "format.uri" "format.uuid" "format.byte" "format.date"
            "format.datetime": () => Format;
        "validate": [Format](String) => optional(list(String));

        "path": [Authorizer](String) => PathCheck;
        "group": [Authorizer](String) => GroupCheck;
        "serviceAccount": [Authorizer](String, String) => Authorizer;
        "resource": [GroupCheck](String) => ResourceCheck;
        "subresource" "namespace" "name" "fieldSelector" "labelSelector":
            [ResourceCheck](String) => ResourceCheck;
        "check": [PathCheck](String) => Decision, [ResourceCheck](String) => Decision;
        "allowed" "errored": [Decision]() => Bool;
        "reason" "error": [Decision]() => String;
    }
});

/// The fields of a type that is not a map, by name.
pub fn fields(of: &Type) -> BTreeMap<&'static str, Type> {
    match of {
        Request => [
            ("kind", GroupVersionKind),
            ("requestKind", GroupVersionKind),
            ("resource", GroupVersionResource),
            ("requestResource", GroupVersionResource),
            ("subResource", String),
            ("requestSubResource", String),
            ("name", String),
            ("namespace", String),
            ("operation", String),
            ("userInfo", UserInfo),
            ("dryRun", Bool),
            ("options", Dyn),
        ]
        .into(),
        GroupVersionKind => [("group", String), ("version", String), ("kind", String)].into(),
        GroupVersionResource => {
            [("group", String), ("version", String), ("resource", String)].into()
        }
        UserInfo => [
            ("username", String),
            ("uid", String),
            ("groups", list(String)),
            ("extra", map(String, list(String))),
        ]
        .into(),
        Authorizer => [("requestResource", ResourceCheck)].into(),
        _ => BTreeMap::new(),
    }
}

/// What calling `name` gives, if it takes these arguments, of which a method's receiver is the
/// first. Overloads that disagree give `dyn`.
pub fn result_of(name: &str, is_method: bool, arguments: &[Type]) -> Option<Type> {
    (FUNCTIONS.get(name)?.iter())
        .filter(|overload| overload.receiver.is_some() == is_method)
        .filter_map(|overload| overload.result_for(arguments))
        .reduce(|one, other| if one == other { one } else { Dyn })
}
