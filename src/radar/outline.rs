//! What the radar knows of a source file: the names that it offers, and those that it uses.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

/// The path by which code refers to a name, such as `["./api", "getItems"]` or
/// `["crate", "api", "get_items"]`. Only its language knows how much of that is the module.
pub type Reference = Vec<String>;

#[derive(Debug, Default)]
pub struct Outline {
    /// The names that other files can use. A re-export has the reference to its origin.
    pub exports: BTreeMap<String, Option<Reference>>,
    /// The modules whose names it re-exports in full, as with `export * from`.
    pub wildcards: Vec<Reference>,
    /// Whether it may offer names that cannot be seen, as by a macro.
    pub is_open: bool,
    /// Every name that is bound at its top level, offered or not.
    pub bound: BTreeSet<String>,
    pub uses: Vec<Use>,
    /// The functions that it calls by a bare name, and the line of each call.
    pub calls: Vec<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Use {
    pub reference: Reference,
    pub line: usize,
}

/// A parsed file, for the languages to read.
pub struct ParsedFile<'a> {
    pub text: &'a str,
    pub root: Node<'a>,
}

impl Outline {
    pub fn define(&mut self, name: &str) {
        self.bound.insert(name.to_owned());
        self.exports.insert(name.to_owned(), None);
    }

    pub fn add_use(&mut self, reference: Reference, node: Node<'_>) {
        self.uses.push(Use { reference, line: line_of(node) });
    }

    /// Records a call by a bare name, which is also a use of whatever was `imported` as that.
    pub fn add_call(&mut self, name: &str, node: Node<'_>, imported: &BTreeMap<String, Reference>) {
        self.calls.push((name.to_owned(), line_of(node)));
        if let Some(reference) = imported.get(name) {
            self.add_use(reference.clone(), node);
        }
    }
}

impl<'a> ParsedFile<'a> {
    pub fn text_of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn field(&self, node: Node<'_>, field: &str) -> Option<&'a str> {
        node.child_by_field_name(field).map(|child| self.text_of(child))
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        descendants(self.root, |_| true)
    }

    /// The identifiers that are written anywhere but in an import or before a dot. One of these
    /// may be a variable, and so cannot be trusted to mean a module.
    pub fn possible_variables(
        &self,
        is_import: impl Fn(Node<'_>) -> bool,
        is_qualifier: impl Fn(Node<'_>) -> bool,
    ) -> BTreeSet<&'a str> {
        let outside_imports = descendants(self.root, |node| !is_import(node));
        let is_identifier = |node: &Node<'_>| {
            matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern")
        };
        let variables = outside_imports.filter(is_identifier).filter(|node| !is_qualifier(*node));
        variables.map(|node| self.text_of(node)).collect()
    }
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// A node and those below it, in order, going only into those that `enter` allows.
pub fn descendants<'t>(
    node: Node<'t>,
    enter: impl Fn(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        if enter(next) {
            pending.extend(children(next).into_iter().rev());
        }
        Some(next)
    })
}

/// Whether a node is the named part of its parent.
pub fn is_field(node: Node<'_>, field: &str) -> bool {
    node.parent().and_then(|parent| parent.child_by_field_name(field)) == Some(node)
}

pub fn with_name(reference: &[String], name: &str) -> Reference {
    reference.iter().cloned().chain([name.to_owned()]).collect()
}

fn line_of(node: Node<'_>) -> usize {
    node.start_position().row + 1
}
