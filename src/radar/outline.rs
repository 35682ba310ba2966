//! What the radar knows of a source file: the names that it offers, and those that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{DefaultHasher, Hasher as _};

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

/// The path by which code refers to a name, such as `["./api", "getItems"]` or
/// `["crate", "api", "get_items"]`. Only its language knows how much of that is the module.
pub type Reference = Vec<String>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// The names that other files can use. A re-export has the reference to its origin.
    pub exports: BTreeMap<String, Option<Reference>>,
    /// The modules whose names it re-exports in full, as with `export * from`.
    pub wildcards: Vec<Reference>,
    /// Whether it may offer names that cannot be seen, as by a macro.
    pub is_open: bool,
    /// Every name that is bound at its top level, offered or not.
    pub bound: BTreeSet<String>,
    /// Those that are bound more than once, as for two platforms, or as overloads.
    pub rebound: BTreeSet<String>,
    /// Rust's macros, which may be offered by the root of the crate.
    pub macros: BTreeSet<String>,
    /// Rust's types from which a derive may make others, with names that have theirs in them.
    pub derived_from: BTreeSet<String>,
    pub uses: Vec<Use>,
    /// The functions that it calls by a bare name, and the line of each call.
    pub calls: Vec<(String, usize)>,
    /// The functions whose parameters are sure, by the name that other files use.
    pub functions: BTreeMap<String, Parameters>,
    /// The same by the file's own names, for a [`Callee::Local`].
    pub local_functions: BTreeMap<String, Parameters>,
    pub counted_calls: Vec<Call>,
}

/// How many arguments a function can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameters {
    pub least: usize,
    pub most: Option<usize>,
}

/// A call whose function and number of arguments are both sure.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    /// The function, as it is written here.
    pub name: String,
    pub arguments: usize,
    pub line: usize,
    /// A hash of the whole call but for its layout, which tells it apart in another version.
    pub text: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Callee {
    /// One of the file's [`Outline::local_functions`].
    Local(String),
    Elsewhere(Reference),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub fn bind(&mut self, name: &str) {
        if !self.bound.insert(name.to_owned()) {
            self.rebound.insert(name.to_owned());
        }
    }

    pub fn define(&mut self, name: &str) {
        self.bind(name);
        self.exports.insert(name.to_owned(), None);
    }

    pub fn add_use(&mut self, reference: Reference, node: Node<'_>) {
        self.uses.push(Use { reference, line: line_of(node) });
    }

    /// Records a call by a bare name, which is also a use of whatever was `imported` as that.
    pub fn add_call(&mut self, name: &str, node: Node<'_>, imported: &BTreeMap<String, Reference>) {
        self.calls.extend(is_name(name).then(|| (name.to_owned(), line_of(node))));
        if let Some(reference) = imported.get(name) {
            self.add_use(reference.clone(), node);
        }
    }

    pub fn add_counted_call(
        &mut self,
        source: &ParsedFile<'_>,
        call: Node<'_>,
        callee: Callee,
        arguments: usize,
    ) {
        let mut hasher = DefaultHasher::new();
        hasher.write_usize(arguments);
        // Formatters add trailing commas, and change quotes.
        let is_layout = |c: char| c.is_whitespace() || ",'\"".contains(c);
        source.text_of(call).split(is_layout).for_each(|part| hasher.write(part.as_bytes()));
        let name = source.field(call, "function").unwrap_or_default().split_whitespace().collect();
        let (line, text) = (line_of(call), hasher.finish());
        self.counted_calls.push(Call { callee, name, arguments, line, text });
    }
}

impl Parameters {
    pub fn allows(self, arguments: usize) -> bool {
        arguments >= self.least && self.most.is_none_or(|most| arguments <= most)
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.least, self.most) {
            (least, None) => write!(f, "at least {least}"),
            (least, Some(most)) if least == most => write!(f, "{least}"),
            (least, Some(most)) => write!(f, "{least} to {most}"),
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
        let variables = outside_imports.filter(is_identifier).filter(|node| !is_qualifier(*node));
        variables.map(|node| self.text_of(node)).collect()
    }

    /// How often each name is written where it may be bound: anywhere that is not skipped, unless
    /// `only_reads` says otherwise of the identifier's parent and the identifier. Scopes are not
    /// told apart, so one variable casts doubt on its name in the whole file.
    pub fn possible_bindings(
        &self,
        is_skipped: impl Fn(Node<'_>) -> bool,
        only_reads: impl Fn(Node<'_>, Node<'_>) -> bool,
    ) -> BTreeMap<&'a str, usize> {
        let mut counts = BTreeMap::new();
        for parent in descendants(self.root, |it| !is_skipped(it)).filter(|it| !is_skipped(*it)) {
            for node in children(parent).into_iter().filter(is_identifier) {
                if !only_reads(parent, node) {
                    *counts.entry(self.text_of(node)).or_default() += 1;
                }
            }
        }
        counts
    }
}

/// The functions whose name comes up once, and whose parameters are sure.
pub fn unique(
    definitions: impl Iterator<Item = (String, Option<Parameters>)>,
) -> BTreeMap<String, Parameters> {
    let mut by_name = BTreeMap::new();
    for (name, parameters) in definitions {
        by_name.entry(name).and_modify(|earlier| *earlier = None).or_insert(parameters);
    }
    by_name.into_iter().filter_map(|(name, parameters)| Some((name, parameters?))).collect()
}

/// The names of a path such as `a.b.c`. `None` if anything else is in it.
pub fn plain_path(text: &str, separator: &str) -> Option<Reference> {
    text.split(separator).map(str::trim).map(|it| is_name(it).then(|| it.to_owned())).collect()
}

/// The items of a list, without its comments.
pub fn parts(list: Node<'_>) -> Vec<Node<'_>> {
    list.named_children(&mut list.walk()).filter(|node| !node.is_extra()).collect()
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

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_$#".contains(c))
}

fn is_identifier(node: &Node<'_>) -> bool {
    matches!(
        node.kind(),
        "identifier" | "shorthand_property_identifier_pattern" | "shorthand_field_identifier"
    )
}
