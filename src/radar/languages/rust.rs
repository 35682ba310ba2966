//! Rust. A reference is a path, which is followed through the crate's files as far as they go.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{Language, ProjectFiles, Resolution, nearest_with};
use crate::git::RepoPath;
use crate::radar::outline::{Outline, ParsedFile, Reference, children, descendants, with_name};

const MANIFEST: &str = "Cargo.toml";
const ROOT_FILES: [&str; 2] = ["lib.rs", "main.rs"];

pub struct Rust;

impl Language for Rust {
    fn grammar(&self, _: &str) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn outline(&self, source: &ParsedFile<'_>) -> Outline {
        let mut outline = Outline::default();
        let mut imported = BTreeMap::new();
        let is_block = |node: Node<'_>| {
            matches!(
                node.kind(),
                "source_file" | "foreign_mod_item" | "declaration_list" | "expression_statement"
            )
        };
        for item in descendants(source.root, is_block) {
            let defined = source.field(item, "alias").or(source.field(item, "name"));
            match (item.kind(), item.child_by_field_name("argument")) {
                ("use_declaration", Some(tree)) => {
                    for (alias, path, node) in use_tree(source, tree) {
                        let Some(alias) = alias else {
                            outline.wildcards.push(path);
                            continue;
                        };
                        outline.add_use(path.clone(), node);
                        outline.bound.insert(alias.clone());
                        outline.exports.entry(alias.clone()).or_insert(Some(path.clone()));
                        imported.insert(alias, path);
                    }
                }
                ("macro_invocation", _) => outline.is_open = true,
                _ => defined.into_iter().for_each(|name| outline.define(name)),
            }
        }

        // In an inline module, `self` and `super` start from there and not from the file.
        let is_skipped = |node: Node<'_>| {
            is_path(node)
                || matches!(node.kind(), "mod_item" | "use_declaration" | "visibility_modifier")
        };
        for node in descendants(source.root, |node| !is_skipped(node)) {
            if is_path(node) {
                let path = segments(source, node);
                let start = path.first().and_then(|first| imported.get(first));
                let whole = start.map(|start| start.iter().chain(&path[1..]).cloned().collect());
                outline.add_use(whole.unwrap_or(path), node);
            } else if node.kind() == "call_expression" {
                outline.add_call(
                    source.field(node, "function").unwrap_or_default(),
                    node,
                    &imported,
                );
            }
        }
        // An exported macro is in the crate's root, wherever it is written.
        let invoked = source.nodes().filter_map(|node| source.field(node, "macro"));
        let macros: BTreeSet<_> = invoked.filter_map(|path| path.rsplit("::").next()).collect();
        outline
            .uses
            .retain(|used| used.reference.last().is_some_and(|name| !macros.contains(&**name)));
        outline
    }

    fn resolve(
        &self,
        project: &dyn ProjectFiles,
        from: &RepoPath,
        reference: &[String],
    ) -> Option<Resolution> {
        let package = nearest_with(project, from, MANIFEST)?;
        let sources = package.join("src");
        let roots = || ROOT_FILES.map(|file| sources.join(file));
        let is_binary = from.below(&sources).is_none_or(|rest| rest.starts_with("bin/"));
        let is_root = is_binary || roots().contains(from);
        let own_folder = match from.file_name() {
            name if is_root || name == "mod.rs" => from.parent(),
            name => from.parent().join(name.strip_suffix(".rs")?),
        };
        // A module is the folder of its children, and the files that it may be in.
        let files_of = |folder: &RepoPath| -> Vec<RepoPath> {
            let beside = RepoPath::from_git(format!("{}.rs", folder.as_str()));
            let candidates =
                if *folder == sources { roots() } else { [beside, folder.join("mod.rs")] };
            candidates.into_iter().filter(|file| project.has(file)).collect()
        };
        let (first, mut rest) = reference.split_first()?;
        let (mut folder, mut files) = match first.as_str() {
            "crate" | "super" if is_binary => return None,
            "crate" => (sources.clone(), files_of(&sources)),
            "self" => (own_folder, vec![from.clone()]),
            "super" => (own_folder.parent(), files_of(&own_folder.parent())),
            name if declares(project, from, name) => {
                rest = reference;
                (own_folder, vec![from.clone()])
            }
            name if is_root && library_name(project, &package)? == name => {
                (sources.clone(), vec![sources.join(ROOT_FILES[0])])
            }
            _ => return None,
        };
        for name in rest {
            let next = if name == "super" { folder.parent() } else { folder.join(name) };
            if files_of(&next).is_empty() {
                return Some(Resolution { files, name: Some(name.clone()) });
            }
            (files, folder) = (files_of(&next), next);
        }
        Some(Resolution { files, name: None })
    }
}

/// Whether the file defines this name itself, as it does with `mod name;`.
fn declares(project: &dyn ProjectFiles, file: &RepoPath, name: &str) -> bool {
    project.outline(file).is_some_and(|outline| outline.exports.get(name) == Some(&None))
}

fn library_name(project: &dyn ProjectFiles, package: &RepoPath) -> Option<String> {
    let manifest: toml_edit::DocumentMut = project.text(&package.join(MANIFEST))?.parse().ok()?;
    let name = |table| manifest.get(table)?.get("name")?.as_str();
    Some(name("lib").or(name("package"))?.replace('-', "_"))
}

fn is_path(node: Node<'_>) -> bool {
    matches!(node.kind(), "scoped_identifier" | "scoped_type_identifier")
}

fn segments(source: &ParsedFile<'_>, path: Node<'_>) -> Reference {
    source.text_of(path).split("::").map(|part| part.trim().to_owned()).collect()
}

/// Each path that a `use` brings in, with its local name; a glob has none.
fn use_tree<'t>(
    source: &ParsedFile<'_>,
    tree: Node<'t>,
) -> Vec<(Option<String>, Reference, Node<'t>)> {
    let (mut leaves, mut pending) = (Vec::new(), vec![(Reference::new(), tree)]);
    while let Some((prefix, node)) = pending.pop() {
        let path_to = |part: Option<Node<'_>>| {
            let parts = part.map(|part| segments(source, part)).unwrap_or_default();
            let parts = parts.iter().filter(|part| *part != "self" || prefix.is_empty());
            parts.fold(prefix.clone(), |path, part| with_name(&path, part))
        };
        match node.kind() {
            "use_list" => pending.extend(children(node).into_iter().map(|n| (prefix.clone(), n))),
            "scoped_use_list" => {
                let path = path_to(node.child_by_field_name("path"));
                pending.extend(node.child_by_field_name("list").map(|list| (path, list)));
            }
            "use_wildcard" => leaves.push((None, path_to(node.named_child(0)), node)),
            "use_as_clause" => {
                let alias = source.field(node, "alias").map(str::to_owned);
                leaves.push((alias, path_to(node.child_by_field_name("path")), node));
            }
            "line_comment" | "block_comment" => {}
            _ => {
                let path = path_to(Some(node));
                leaves.push((path.last().cloned(), path, node));
            }
        }
    }
    leaves
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::{check_outlines, check_resolutions};

    #[test]
    fn items_and_imports_are_exported() {
        check_outlines(
            "a.rs",
            &[
                ("fn f() {} pub struct S; mod m { fn inner() {} }", "exports S f m"),
                ("impl S { fn method() {} }", ""),
                (r#"extern "C" { fn foreign(); }"#, "exports foreign"),
                ("use a::b as c;", "exports c=a.b; uses a.b"),
                ("use a::{self, b::*};", "exports a=a a.b.*; uses a"),
                ("make_items!();", "exports anything"),
                ("fn f( {", "no outline"),
            ],
        );
    }

    #[test]
    fn paths_and_calls_are_uses() {
        check_outlines(
            "a.rs",
            &[
                ("fn f(_: crate::T) { g() }", "exports f; uses crate.T; calls g"),
                ("use x::m; const C: u8 = m::D;", "exports C m=x.m; uses x.m x.m.D"),
                ("use x::g; fn f() { g() }", "exports f g=x.g; uses x.g x.g; calls g"),
                ("mod m { const C: u8 = super::D; }", "exports m"),
                ("fn f() { crate::shout!() }", "exports f"),
            ],
        );
    }

    #[test]
    fn a_path_is_followed_through_the_crates_files() {
        let files = [
            ("Cargo.toml", "package.name = 'my-app'"),
            ("src/lib.rs", "mod api;"),
            ("src/api.rs", ""),
            ("src/api/v1.rs", ""),
            ("src/db/mod.rs", ""),
            ("tests/it.rs", ""),
        ];
        check_resolutions(
            &files,
            &[
                ("src/api.rs", &["crate", "db", "open"], "open in src/db/mod.rs"),
                ("src/api.rs", &["crate", "db", "Pool", "new"], "Pool in src/db/mod.rs"),
                ("src/api.rs", &["crate", "db"], "src/db/mod.rs"),
                ("src/api.rs", &["self", "v1", "get"], "get in src/api/v1.rs"),
                ("src/api/v1.rs", &["super", "get"], "get in src/api.rs"),
                ("src/api/v1.rs", &["super", "super", "run"], "run in src/lib.rs"),
                ("src/lib.rs", &["api", "get"], "get in src/api.rs"),
                ("src/lib.rs", &["std", "fs"], ""),
                ("tests/it.rs", &["my_app", "api", "get"], "get in src/api.rs"),
                ("tests/it.rs", &["crate", "api", "get"], ""),
            ],
        );
    }
}
