use super::*;

#[test]
fn an_expression_has_the_type_that_its_overload_gives() {
    for (expression, expected) in [
        ("request.userInfo.extra", "map<string, list<string>>"),
        ("request.kind", "groupVersionKind"),
        ("[] + [1u]", "list<uint>"),
        ("{'a': [1]}[?'a']", "optional<list<int>>"),
        ("{'a': 1}.transformList(key, value, value)", "list<int>"),
        ("type(1)", "type"),
        ("object.a + 1", "int"),
        ("object.a + object.b", "dyn"),
        ("true ? null : url('')", "url"),
    ] {
        let found = type_of(&parse(expression).unwrap(), &VARIABLES.into()).unwrap();
        assert_eq!(found.to_string(), expected, "{expression}");
    }
}

#[test]
fn types_that_no_overload_takes_are_named() {
    for (expression, reason) in [
        ("request.name == 1", "does not take string and int"),
        ("1 in request.userInfo.groups", "int and list<string>"),
        ("startsWith('a', 'b')", "`startsWith` does not take"),
        ("request.name == null", "string and null"),
        ("[1, 'a'] == []", "mixes int and string"),
        ("request.name.size == 1", "call it as `size()`"),
    ] {
        crate::testing::assert_contains(&check(expression).unwrap_err().to_string(), reason);
    }
}
