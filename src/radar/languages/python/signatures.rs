//! How many arguments a file's functions take, and how many its calls give. Keywords count like
//! any other argument: a call with too few or too many in all fails however they are named.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::is_import;
use crate::radar::outline::{
    Callee, Outline, Parameters, ParsedFile, Reference, children, parts, plain_path, unique,
};

pub fn read(
    source: &ParsedFile<'_>,
    outline: &mut Outline,
    imported: &BTreeMap<String, Reference>,
) {
    // A decorated function is a node of another kind, and a later `import *` may replace one.
    let is_wildcard =
        |node: &Node<'_>| children(*node).iter().any(|n| n.kind() == "wildcard_import");
    let statements = children(source.root).into_iter().rev().take_while(|node| !is_wildcard(node));
    let definitions = statements.filter(|node| node.kind() == "function_definition");
    let named = |node| Some((source.field(node, "name")?.to_owned(), parameters(source, node)));
    outline.functions = unique(definitions.filter_map(named));
    outline.functions.retain(|name, _| !outline.rebound.contains(name));
    outline.local_functions = outline.functions.clone();

    let bindings = source.possible_bindings(is_import, only_reads);
    for call in source.nodes().filter(|node| node.kind() == "call") {
        let path = source.field(call, "function").and_then(|text| plain_path(text, "."));
        let Some((name, rest)) = path.as_deref().and_then(<[_]>::split_first) else { continue };
        let callee = match (imported.get(name), bindings.get(name.as_str())) {
            _ if outline.rebound.contains(name) => continue,
            (Some(reference), None) => Callee::Elsewhere([reference, rest].concat()),
            (None, Some(1)) if rest.is_empty() && outline.functions.contains_key(name) => {
                Callee::Local(name.clone())
            }
            _ => continue,
        };
        if let Some(arguments) = arguments(call) {
            outline.add_counted_call(source, call, callee, arguments);
        }
    }
}

fn parameters(source: &ParsedFile<'_>, function: Node<'_>) -> Option<Parameters> {
    let mut list = parts(function.child_by_field_name("parameters")?);
    list.retain(|node| !matches!(node.kind(), "keyword_separator" | "positional_separator"));
    let is_rest = |node: &Node<'_>| source.text_of(*node).starts_with('*');
    let is_required = |node: &&Node<'_>| !is_rest(node) && !node.kind().contains("default");
    Some(Parameters {
        least: list.iter().filter(is_required).count(),
        most: (!list.iter().any(is_rest)).then_some(list.len()),
    })
}

fn arguments(call: Node<'_>) -> Option<usize> {
    let list = call.child_by_field_name("arguments")?;
    let arguments = if list.kind() == "generator_expression" { vec![list] } else { parts(list) };
    arguments.iter().all(|node| !node.kind().ends_with("_splat")).then_some(arguments.len())
}

/// Whether an identifier in this place is sure not to bind its name.
fn only_reads(parent: Node<'_>, node: Node<'_>) -> bool {
    match parent.kind() {
        "call"
        | "argument_list"
        | "keyword_argument"
        | "attribute"
        | "decorator"
        | "pair"
        | "return_statement"
        | "comparison_operator"
        | "type" => true,
        "assignment" => parent.child_by_field_name("right") == Some(node),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_signatures;

    #[test]
    fn parameters_are_counted_for_a_function_that_is_defined_once_and_plainly() {
        check_signatures(
            "a.py",
            &[
                ("async def f(a, b: B): pass", "f/2"),
                ("def f(a, /, b=1, *, c, d: D = 2): pass", "f/2-4"),
                ("def f(a, *rest: R): pass\ndef g(**options): pass", "f/1+ g/0+"),
                ("@cache\ndef f(a): pass", ""),
                ("@overload\ndef f(a): ...\ndef f(a, b=1): pass", ""),
                ("def f(a): pass\nf = wrap(f)", ""),
                ("if old:\n  def f(a): pass", ""),
                ("def f(a): pass\nfrom fast import *", ""),
                ("def f(a): pass\ntry:\n  from fast import f\nexcept: pass", ""),
            ],
        );
    }

    #[test]
    fn a_call_counts_if_its_function_and_its_arguments_are_sure() {
        check_signatures(
            "a.py",
            &[
                ("from m import f\nf(1,  # one\n  b=2)\nf(a for a in b)", "m.f(2) m.f(1)"),
                ("import m.a\nimport m.b\nm.a.f()\nm.a().f()", "m.a.f(0) m.a(0)"),
                ("def f(a): f(a)", "f/1 f(1)"),
                ("from m import f\nf(*a)\nf(**b)", ""),
                ("from m import f\nlambda f: f(1)", ""),
                ("from m import f\nwith a as f: f(1)", ""),
                ("if a:\n  from m import f\nelse:\n  from n import f\nf(1)", ""),
            ],
        );
    }
}
