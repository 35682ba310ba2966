//! How many arguments a file's functions take, and how many its calls give. A function of an
//! inherent `impl` is known as `Type.name`.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::imports::use_tree;
use crate::radar::outline::{
    Callee, Outline, Parameters, ParsedFile, Reference, children, descendants, parts, plain_path,
    unique,
};

/// Any other attribute may be a macro that rewrites the function, or leave it out of a build.
const PLAIN_ATTRIBUTES: &str = "allow cold deny deprecated doc expect forbid inline instrument must_use skip track_caller warn";

pub fn read(
    source: &ParsedFile<'_>,
    outline: &mut Outline,
    imported: &BTreeMap<String, Reference>,
) {
    let items = children(source.root);
    outline.functions = unique(items.into_iter().flat_map(|item| functions(source, item)));

    let is_module = |node: Node<'_>| node.kind() == "mod_item";
    let variables = source.possible_bindings(
        |node| is_module(node) || matches!(node.kind(), "use_declaration" | "attribute_item"),
        only_reads,
    );
    let inner_items = inner_items(source);
    let is_in_sight = |node: Node<'_>| !is_module(node) && !has_inner_glob(source, node);
    for call in descendants(source.root, is_in_sight).filter(|it| it.kind() == "call_expression") {
        let Some(function) = call.child_by_field_name("function") else { continue };
        let generic =
            source.field(function, "function").filter(|_| function.kind() == "generic_function");
        let path = plain_path(generic.unwrap_or(source.text_of(function)), "::");
        let Some((first, rest)) = path.as_deref().and_then(<[_]>::split_first) else { continue };
        let is_shadowed = rest.is_empty() && variables.contains_key(first.as_str());
        // A capital marks a tuple struct or a variant.
        let is_constructor = rest.last().unwrap_or(first).starts_with(char::is_uppercase);
        if is_shadowed
            || is_constructor
            || inner_items.contains(first)
            || outline.rebound.contains(first)
        {
            continue;
        }
        let start = match imported.get(first) {
            Some(origin) => origin.clone(),
            None if rest.is_empty() => vec!["self".to_owned(), first.clone()],
            None => vec![first.clone()],
        };
        if let Some(arguments) = call.child_by_field_name("arguments").and_then(count) {
            let callee = Callee::Elsewhere([&start, rest].concat());
            outline.add_counted_call(source, call, callee, arguments);
        }
    }
}

/// The functions of a top-level item, each with its parameters if those are sure.
fn functions(source: &ParsedFile<'_>, item: Node<'_>) -> Vec<(String, Option<Parameters>)> {
    let (prefix, members) = match item.kind() {
        "function_item" => (String::new(), vec![item]),
        "impl_item" if item.child_by_field_name("trait").is_none() => {
            let owner = source.field(item, "type").and_then(|it| it.split('<').next());
            let members = item.child_by_field_name("body").map(children);
            (format!("{}.", owner.unwrap_or_default()), members.unwrap_or_default())
        }
        _ => return Vec::new(),
    };
    let named = |function: Node<'_>| {
        let count = count(function.child_by_field_name("parameters")?)
            .filter(|_| is_plain(source, item) && is_plain(source, function));
        let name = format!("{prefix}{}", source.field(function, "name")?);
        Some((name, count.map(|count| Parameters { least: count, most: Some(count) })))
    };
    members.into_iter().filter_map(named).collect()
}

/// `None` if an attribute may leave one of the list out, or it ends in `...`.
fn count(list: Node<'_>) -> Option<usize> {
    let parts = parts(list);
    let is_unsure = |it: &Node<'_>| matches!(it.kind(), "attribute_item" | "variadic_parameter");
    (!parts.iter().any(is_unsure)).then_some(parts.len())
}

fn is_plain(source: &ParsedFile<'_>, item: Node<'_>) -> bool {
    let before = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let mut attributes =
        before.filter(|it| !it.is_extra()).take_while(|it| it.kind() == "attribute_item");
    attributes.all(|attribute| {
        let path = attribute.named_child(0).and_then(|inner| inner.named_child(0));
        let name = path.and_then(|path| source.text_of(path).rsplit("::").next());
        PLAIN_ATTRIBUTES.split(' ').any(|plain| Some(plain) == name)
    })
}

/// The names that are declared or imported inside a function, and so may hide the file's own.
fn inner_items(source: &ParsedFile<'_>) -> BTreeSet<String> {
    let blocks = descendants(source.root, |node| node.kind() != "mod_item");
    let blocks = blocks.filter(|node| matches!(node.kind(), "block" | "type_parameters"));
    let names =
        blocks.flat_map(children).flat_map(|item| match item.child_by_field_name("argument") {
            Some(tree) => use_tree(source, tree).into_iter().map(|(alias, ..)| alias).collect(),
            None => vec![source.field(item, "name").map(str::to_owned)],
        });
    names.flatten().collect()
}

fn has_inner_glob(source: &ParsedFile<'_>, node: Node<'_>) -> bool {
    let is_glob =
        |it: &Node<'_>| it.kind() == "use_declaration" && source.text_of(*it).contains('*');
    node.kind() == "block" && children(node).iter().any(is_glob)
}

/// Whether an identifier in this place is sure not to name a new variable.
fn only_reads(parent: Node<'_>, node: Node<'_>) -> bool {
    match parent.kind() {
        "call_expression"
        | "generic_function"
        | "arguments"
        | "scoped_identifier"
        | "scoped_type_identifier"
        | "function_item"
        | "function_signature_item" => true,
        // As in `assert!(f(1))`.
        "token_tree" => node.next_sibling().is_some_and(|next| next.kind() == "token_tree"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_signatures;

    #[test]
    fn parameters_are_counted_unless_an_attribute_may_change_them() {
        check_signatures(
            "a.rs",
            &[
                ("/// Doc\n#[inline]\npub fn f(a: A, /* c */ (b, c): B) {}", "f/2"),
                ("impl<T> S<T> { fn new() {} fn get(&self, a: A) {} }", "S.get/2 S.new/0"),
                ("impl Default for S { fn default() {} }", ""),
                ("impl S<A> { fn new() {} } impl S<B> { fn new(a: A) {} }", ""),
                ("#[cfg(unix)]\n/// Doc\nfn f(a: A) {}", ""),
                ("#[tauri::command] fn f(a: A) {}", ""),
                ("#[cfg(unix)] impl S { fn new() {} }", ""),
                ("fn f(#[cfg(test)] a: A) {}", ""),
            ],
        );
    }

    #[test]
    fn a_call_counts_if_its_function_and_its_arguments_are_sure() {
        check_signatures(
            "a.rs",
            &[
                ("use m::f; const C: T = f::<T>(1, 2);", "m.f(2)"),
                ("use m::S; const C: T = S::new(g(), Some(1));", "m.S.new(2) self.g(0)"),
                ("use m::f; const C: T = { assert!(f(1)); f(1, 2) };", "m.f(2)"),
                ("const C: T = a.f(#[cfg(test)] 1) + f(#[cfg(test)] 1);", ""),
                ("use m::f; const C: T = { let f = a; f(1) };", ""),
                ("use m::f; const C: T = { use n::f; f(1) };", ""),
                ("use m::f; const C: T = { use n::*; f(1) };", ""),
                ("use m::f; const C: T = { fn f() {} f() };", ""),
                ("#[cfg(unix)] use m::f; #[cfg(windows)] use n::f; const C: T = f(1);", ""),
            ],
        );
    }
}
