//! How many arguments a file's functions take, and how many its calls give.

use std::collections::BTreeMap;

use tree_sitter::Node;

use crate::radar::outline::{
    Callee, Outline, Parameters, ParsedFile, children, parts, plain_path, unique,
};

pub fn read(source: &ParsedFile<'_>, outline: &mut Outline, packages: &BTreeMap<&str, &str>) {
    let functions =
        children(source.root).into_iter().filter(|it| it.kind() == "function_declaration");
    let named = |node| Some((source.field(node, "name")?.to_owned(), parameters(node)));
    outline.functions = unique(functions.filter_map(named));

    let bindings = source.possible_bindings(|_| false, only_reads);
    for call in source.nodes().filter(|node| node.kind() == "call_expression") {
        let path = source.field(call, "function").and_then(|text| plain_path(text, "."));
        let reference = match path.as_deref() {
            Some([first, ..]) if bindings.contains_key(first.as_str()) => continue,
            Some([name]) if !packages.contains_key(".") => vec![String::new(), name.clone()],
            Some([package, name]) if packages.contains_key(package.as_str()) => {
                vec![packages[package.as_str()].to_owned(), name.clone()]
            }
            _ => continue,
        };
        if let Some(arguments) = arguments(call) {
            outline.add_counted_call(source, call, Callee::Elsewhere(reference), arguments);
        }
    }
}

fn parameters(function: Node<'_>) -> Option<Parameters> {
    let (rest, fixed): (Vec<_>, Vec<_>) = parts(function.child_by_field_name("parameters")?)
        .into_iter()
        .partition(|node| node.kind() == "variadic_parameter_declaration");
    // `a, b int` is two, and a bare `int` is one.
    let names = |node: &Node<'_>| parts(*node).len().saturating_sub(1).max(1);
    let least = fixed.iter().map(names).sum();
    Some(Parameters { least, most: rest.is_empty().then_some(least) })
}

fn arguments(call: Node<'_>) -> Option<usize> {
    let arguments = parts(call.child_by_field_name("arguments")?);
    // In `f(g())`, each of `g`'s results is an argument.
    let may_be_several = matches!(arguments[..], [only] if matches!(
        only.kind(),
        "call_expression" | "type_conversion_expression" | "parenthesized_expression"
    ));
    let is_spread = arguments.iter().any(|node| node.kind() == "variadic_argument");
    (!may_be_several && !is_spread).then_some(arguments.len())
}

/// Whether an identifier in this place is sure not to bind its name inside a function.
fn only_reads(parent: Node<'_>, _: Node<'_>) -> bool {
    matches!(
        parent.kind(),
        "call_expression"
            | "argument_list"
            | "selector_expression"
            | "function_declaration"
            | "literal_element"
            | "binary_expression"
    )
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_signatures;

    #[test]
    fn parameters_and_sure_calls_are_counted() {
        check_signatures(
            "a.go",
            &[
                ("package p; func F(a, b int, c string) {}; func G(int, string) {}", "F/3 G/2"),
                ("package p; func F[T any](a T, rest ...T) {}; func (T) M(a int) {}", "F/1+"),
                (r#"package p; import "x/api"; var v = api.F(1, g())"#, "x/api.F(2) .g(0)"),
                ("package p; var v = f(a.Pair())", ""),
                ("package p; var v = f(a, all...)", ""),
                ("package p; func g(f func()) { f() }", "g/1"),
                (r#"package p; import "x/api"; func g() { api := a; api.F() }"#, "g/0"),
            ],
        );
    }
}
