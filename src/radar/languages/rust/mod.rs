//! Rust. A reference is a path, which is followed through the project's crates and their
//! files as far as they go.

mod crates;
mod derives;
mod imports;
mod signatures;

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use self::imports::{segments, use_tree};
use super::{Language, ProjectFiles, Resolution, nearest_with};
use crate::git::RepoPath;
use crate::radar::manifests::CARGO_TOML;
use crate::radar::outline::{Outline, ParsedFile, descendants};

/// Where a package has crates besides its library and its main binary.
const OTHER_TARGETS: [&str; 5] = ["src/bin/", "tests/", "examples/", "benches/", "build.rs"];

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
                        outline.bind(&alias);
                        outline.exports.entry(alias.clone()).or_insert(Some(path.clone()));
                        imported.insert(alias, path);
                    }
                }
                ("extern_crate_declaration", _) => {
                    let Some((alias, name)) = defined.zip(source.field(item, "name")) else {
                        continue;
                    };
                    let path = vec![if name == "self" { "crate" } else { name }.to_owned()];
                    outline.bind(alias);
                    outline.exports.insert(alias.to_owned(), Some(path.clone()));
                    imported.insert(alias.to_owned(), path);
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
        let definitions = source.nodes().filter(|node| node.kind() == "macro_definition");
        outline.macros =
            definitions.filter_map(|it| source.field(it, "name")).map(Into::into).collect();
        outline.derived_from = derives::types_with_unknown(source);
        signatures::read(source, &mut outline, &imported);
        outline
    }

    fn resolve(
        &self,
        project: &dyn ProjectFiles,
        from: &RepoPath,
        reference: &[String],
    ) -> Option<Resolution> {
        let package = nearest_with(project, from, CARGO_TOML)?;
        let own = Crate::of(project, &package)?;
        let is_other_target = from
            .below(&package)
            .is_some_and(|it| OTHER_TARGETS.iter().any(|target| it.starts_with(target)));
        let is_binary = is_other_target || !own.folder.contains(from);
        let own_folder = match from.file_name() {
            name if is_binary || own.roots.contains(from) || name == "mod.rs" => from.parent(),
            name => from.parent().join(name.strip_suffix(".rs")?),
        };
        let in_library = |name: &str, rest| {
            let library = Crate::of_library(crates::find(project, &package, name)?);
            let found = library.descend(project, library.folder.clone(), None, rest);
            Some(Resolution { is_by_manifest: true, ..found })
        };
        let here = Some(from.clone());
        let (first, rest) = reference.split_first()?;
        let outline = project.outline(from);
        match (first.as_str(), outline.as_ref().and_then(|it| it.exports.get(first))) {
            ("crate" | "super", _) if is_binary => None,
            ("crate", _) => Some(own.descend(project, own.folder.clone(), None, rest)),
            ("self", _) => Some(own.descend(project, own_folder, here, rest)),
            ("super", _) => Some(own.descend(project, own_folder.parent(), None, rest)),
            ("", _) => rest.split_first().and_then(|(name, rest)| in_library(name, rest)),
            // The file defines it, as with `mod name;`.
            (_, Some(None)) => Some(own.descend(project, own_folder, here, reference)),
            // It has imported something else by this name.
            (name, Some(Some(origin))) if origin.first().is_none_or(|it| it != name) => None,
            (name, _) => in_library(name, rest),
        }
    }

    fn has_from_elsewhere(
        &self,
        project: &dyn ProjectFiles,
        module: &RepoPath,
        name: &str,
    ) -> bool {
        let is_made_from = |origin: &String| name.contains(origin.as_str());
        if project.outline(module).is_some_and(|it| it.derived_from.iter().any(is_made_from)) {
            return true;
        }
        let own = nearest_with(project, module, CARGO_TOML).and_then(|it| Crate::of(project, &it));
        own.filter(|own| own.roots.contains(module)).is_some_and(|own| {
            let mut outlines =
                project.files_below(&own.folder).into_iter().filter_map(|it| project.outline(it));
            outlines.any(|outline| outline.macros.contains(name))
        })
    }
}

/// The files of a crate. A module is the folder of its children, and the files that it may be in.
struct Crate {
    folder: RepoPath,
    /// A package's library and binary share a folder, and a file there may be part of either.
    roots: Vec<RepoPath>,
}

impl Crate {
    fn of(project: &dyn ProjectFiles, package: &RepoPath) -> Option<Self> {
        let mut own = Self::of_library(crates::library_root(project, package)?);
        own.roots.push(own.folder.join("main.rs"));
        Some(own)
    }

    fn of_library(root: RepoPath) -> Self {
        Self { folder: root.parent(), roots: vec![root] }
    }

    /// Goes down from a module for as long as the path leads to files.
    fn descend(
        &self,
        project: &dyn ProjectFiles,
        mut folder: RepoPath,
        file: Option<RepoPath>,
        path: &[String],
    ) -> Resolution {
        let mut files = file.map_or_else(|| self.files_of(project, &folder), |file| vec![file]);
        for (depth, name) in path.iter().enumerate() {
            let next = if name == "super" { folder.parent() } else { folder.join(name) };
            let next_files = self.files_of(project, &next);
            if next_files.is_empty() {
                return Resolution::new(files, &path[depth..]);
            }
            (files, folder) = (next_files, next);
        }
        Resolution::new(files, &[])
    }

    fn files_of(&self, project: &dyn ProjectFiles, folder: &RepoPath) -> Vec<RepoPath> {
        let mut files = if *folder == self.folder {
            self.roots.clone()
        } else {
            vec![RepoPath::from_git(format!("{}.rs", folder.as_str())), folder.join("mod.rs")]
        };
        files.retain(|file| project.has(file));
        files
    }
}

fn is_path(node: Node<'_>) -> bool {
    matches!(node.kind(), "scoped_identifier" | "scoped_type_identifier")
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
