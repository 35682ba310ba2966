//! How many arguments a file's functions take, and how many its calls give.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::DEFAULT;
use crate::radar::outline::{
    Callee, Outline, Parameters, ParsedFile, Reference, children, descendants, parts, unique,
};

pub fn read(
    source: &ParsedFile<'_>,
    outline: &mut Outline,
    imported: &BTreeMap<String, Reference>,
    namespaces: &BTreeMap<&str, &str>,
) {
    let assigned = assigned_names(source);
    let mut local = unique(children(source.root).into_iter().flat_map(|it| declared(source, it)));
    local.retain(|name, _| !outline.rebound.contains(name) && !assigned.contains(&**name));
    let statements = children(source.root);
    outline.functions = unique(statements.into_iter().flat_map(|it| exported(source, it, &local)));

    let bindings = source.possible_bindings(|_| false, only_reads);
    let is_sure = |name: &str| bindings.get(name) == Some(&1);
    for call in source.nodes().filter(|node| node.kind() == "call_expression") {
        let Some(function) = call.child_by_field_name("function") else { continue };
        let member = source.field(function, "object").zip(source.field(function, "property"));
        let (name, member) = member.unwrap_or((source.text_of(function), DEFAULT));
        let callee = match (namespaces.get(name), imported.get(name)) {
            _ if !is_sure(name) => continue,
            (Some(module), _) => Callee::Elsewhere(vec![(*module).to_owned(), member.to_owned()]),
            _ if function.kind() != "identifier" => continue,
            (None, Some(reference)) => Callee::Elsewhere(reference.clone()),
            (None, None) if local.contains_key(name) => Callee::Local(name.to_owned()),
            (None, None) => continue,
        };
        let list = call.child_by_field_name("arguments").filter(|it| it.kind() == "arguments");
        let arguments =
            list.map(parts).filter(|it| it.iter().all(|n| n.kind() != "spread_element"));
        if let Some(arguments) = arguments {
            outline.add_counted_call(source, call, callee, arguments.len());
        }
    }
    outline.local_functions = local;
}

/// The names that a top-level statement declares, each with its parameters if it is a function.
fn declared(source: &ParsedFile<'_>, statement: Node<'_>) -> Vec<(String, Option<Parameters>)> {
    let is_wrapper = |node: Node<'_>| {
        matches!(
            node.kind(),
            "export_statement"
                | "lexical_declaration"
                | "variable_declaration"
                | "ambient_declaration"
        )
    };
    let named = descendants(statement, is_wrapper).filter_map(|node| {
        let function = match node.kind() {
            // A variable's type, and not its value, says how it can be called.
            "variable_declarator" if node.child_by_field_name("type").is_some() => None,
            "variable_declarator" => node.child_by_field_name("value"),
            _ => Some(node),
        };
        let name = source.field(node, "name")?.to_owned();
        Some((name, function.and_then(|function| parameters(source, function))))
    });
    named.collect()
}

/// The names that a top-level statement exports, by `export` or as `module.exports`.
fn exported(
    source: &ParsedFile<'_>,
    statement: Node<'_>,
    local: &BTreeMap<String, Parameters>,
) -> Vec<(String, Option<Parameters>)> {
    let named = |name: &str| local.get(name).copied();
    let value = |node: Node<'_>| parameters(source, node).or_else(|| named(source.text_of(node)));
    let inner = statement.named_child(0);
    if let Some(assignment) = inner.filter(|node| node.kind() == "assignment_expression") {
        let left = source.field(assignment, "left").unwrap_or_default();
        let Some(right) = assignment.child_by_field_name("right") else { return Vec::new() };
        let member = |node: Node<'_>| {
            let key = source.field(node, "key").or(source.field(node, "name"));
            let key = key.unwrap_or(source.text_of(node)).trim_matches(['"', '\'']);
            (key.to_owned(), value(node.child_by_field_name("value").unwrap_or(node)))
        };
        return match left.trim_start_matches("module.").split_once('.') {
            Some(("exports", name)) => vec![(name.to_owned(), value(right))],
            _ if left != "module.exports" => Vec::new(),
            _ if right.kind() == "object" => parts(right).into_iter().map(member).collect(),
            _ => vec![(DEFAULT.to_owned(), value(right))],
        };
    }
    if statement.kind() != "export_statement" || statement.child_by_field_name("source").is_some() {
        return Vec::new();
    }
    if let Some(node) = statement.child_by_field_name("value") {
        return vec![(DEFAULT.to_owned(), value(node))];
    }
    let is_default = statement.children(&mut statement.walk()).any(|node| node.kind() == DEFAULT);
    let declarations = declared(source, statement).into_iter().map(|(name, _)| {
        let parameters = named(&name);
        (if is_default { DEFAULT.to_owned() } else { name }, parameters)
    });
    let specifiers = inner.filter(|node| node.kind() == "export_clause").map(parts);
    let listed = specifiers.into_iter().flatten().filter_map(|specifier| {
        let name = source.field(specifier, "name")?;
        Some((source.field(specifier, "alias").unwrap_or(name).to_owned(), named(name)))
    });
    declarations.chain(listed).collect()
}

/// `None` unless the node is a function whose list of parameters tells the whole story.
fn parameters(source: &ParsedFile<'_>, function: Node<'_>) -> Option<Parameters> {
    let is_accessor = |node: Node<'_>| matches!(node.kind(), "get" | "set");
    let mut list = match function.child_by_field_name("parameter") {
        Some(only) => vec![only],
        None => parts(function.child_by_field_name("parameters")?),
    };
    let is_arguments = |node| source.text_of(node) == "arguments";
    if function.children(&mut function.walk()).any(is_accessor)
        || descendants(function, |_| true).any(is_arguments)
    {
        return None;
    }
    list.retain(|parameter| source.field(*parameter, "pattern") != Some("this"));
    let is_rest = |parameter: &Node<'_>| source.text_of(*parameter).starts_with("...");
    let is_required = |parameter: &Node<'_>| match parameter.kind() {
        _ if is_rest(parameter) => false,
        "optional_parameter" | "assignment_pattern" => false,
        "required_parameter" => {
            parameter.child_by_field_name("value").is_none()
                && !source
                    .field(*parameter, "type")
                    .is_some_and(|it| it.split([':', '|']).any(|choice| choice.trim() == "void"))
        }
        "identifier" => !is_treated_as_optional(source, function, source.text_of(*parameter)),
        _ => true,
    };
    Some(Parameters {
        least: list.iter().rposition(is_required).map_or(0, |last| last + 1),
        most: (!list.iter().any(is_rest)).then_some(list.len()),
    })
}

/// Plain JavaScript lets any argument be left out. A function that means it to be says so in its
/// comment, or tests the parameter.
fn is_treated_as_optional(source: &ParsedFile<'_>, function: Node<'_>, name: &str) -> bool {
    let tests = |node: Node<'_>| {
        let is_it = |field| source.field(node, field) == Some(name);
        match (node.kind(), source.field(node, "operator").unwrap_or_default()) {
            (
                "binary_expression",
                "||" | "&&" | "??" | "==" | "===" | "!=" | "!==" | "instanceof",
            ) => is_it("left") || is_it("right"),
            ("unary_expression", "!" | "typeof") => is_it("argument"),
            ("augmented_assignment_expression", "||=" | "??=") => is_it("left"),
            ("ternary_expression", _) => is_it("condition"),
            ("parenthesized_expression" | "spread_element", _) => {
                node.named_child(0).is_some_and(|only| source.text_of(only) == name)
            }
            _ => source.text_of(node).strip_prefix(name).is_some_and(|it| it.starts_with("?.")),
        }
    };
    let mut ancestors = std::iter::successors(Some(function), Node::parent);
    let comment = ancestors.find_map(|it| it.prev_sibling().filter(|it| it.kind() == "comment"));
    let marks = [format!("[{name}]"), format!("[{name}="), format!("=}} {name}")];
    comment.is_some_and(|comment| marks.iter().any(|mark| source.text_of(comment).contains(mark)))
        || descendants(function, |_| true).any(tests)
}

fn assigned_names<'a>(source: &ParsedFile<'a>) -> BTreeSet<&'a str> {
    let assignments = source.nodes().filter(|node| node.kind().ends_with("assignment_expression"));
    assignments.filter_map(|node| source.field(node, "left")).collect()
}

/// Whether an identifier in this place is sure not to bind its name.
fn only_reads(parent: Node<'_>, node: Node<'_>) -> bool {
    let is = |field| parent.child_by_field_name(field) == Some(node);
    match parent.kind() {
        "call_expression"
        | "new_expression"
        | "arguments"
        | "member_expression"
        | "array"
        | "pair"
        | "binary_expression"
        | "unary_expression"
        | "return_statement"
        | "export_specifier"
        | "export_statement"
        | "type_query"
        | "nested_type_identifier"
        | "jsx_expression" => true,
        "variable_declarator" => is("value"),
        "assignment_expression" => is("right"),
        "import_specifier" => is("name") && parent.child_by_field_name("alias").is_some(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_signatures;

    #[test]
    fn parameters_are_counted_where_the_list_tells_all() {
        check_signatures(
            "a.ts",
            &[
                ("export function f(a: A, /* b */ { c }: C) {}", "f/2"),
                ("export const f = async (a, b?: B, c = 1) => {}, g = a => a;", "f/1-3 g/1"),
                ("export function f(this: T, a, ...rest: R[]) {}", "f/1+"),
                ("export function f(a = 1, b, c: T | void, d: () => void = e) {}", "f/2-4"),
                ("export function f(done: () => void) {}", "f/1"),
                ("function f(a) {} export { f as g }; export default f;", "default/1 g/1"),
                ("export default function (a) {}", "default/1"),
                ("export default function f(a) {}", "default/1"),
                ("export declare function f(a: A): void;", "f/1"),
                ("export function f(a); export function f(a, b); export function f(a, b?) {}", ""),
                ("export function f() { return arguments[0]; }", ""),
                ("export const f: Handler = (a) => {}, g = wrap((a) => {});", ""),
                ("export let f = (a) => {}; f = other;", ""),
            ],
        );
    }

    #[test]
    fn javascript_that_tests_a_parameter_does_not_require_it() {
        check_signatures(
            "a.js",
            &[
                ("export function f(a, b) { return a + b; }", "f/2"),
                ("export function f(a, b) { b = b || {}; }", "f/1-2"),
                ("export function f(a, b) { if (b) a(); }", "f/1-2"),
                ("export function f(a, b) { return b?.c; }", "f/1-2"),
                ("/** @param {B} [b] */\nexport const f = (a, b) => g(a, b);", "f/1-2"),
                ("exports.f = function (a) {}; module.exports.g = 1;", "f/1"),
                (
                    "function f(a) {} module.exports = { f, g(a, b) {}, h: f, get i() {} };",
                    "f/1 g/2 h/1",
                ),
                ("function f(a) {} exports.f = wrap(f);", ""),
            ],
        );
    }

    #[test]
    fn a_call_counts_if_its_function_and_its_arguments_are_sure() {
        check_signatures(
            "a.ts",
            &[
                ("import { f as g } from 'm'; g(1, /* c */ 2,); list.map(g);", "m.f(2)"),
                ("import * as m from 'm'; m.f(); m.f.call(a); m.a.b();", "m.f(0)"),
                ("const m = require('m'); m(1);", "m.default(1)"),
                ("function f(a) {} f(1);", "f(1)"),
                ("import { f } from 'm'; f(...all); f`a`; f.bind(a); new f(1);", ""),
                ("import { f } from 'm'; (f) => f(1);", ""),
                ("import { f } from 'm'; { const { f } = a; f(1); }", ""),
                ("import { f } from 'm'; function g() { function f() {} f(); }", ""),
            ],
        );
    }
}
