//! TypeScript and JavaScript, with ES modules or `require`. A reference is a specifier and a name.

mod files;
mod modules;
mod patterns;
mod signatures;
mod tsconfig;
mod workspace;

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::{Language, ProjectFiles, Resolution};
use crate::git::RepoPath;
use crate::radar::outline::{Outline, ParsedFile, Reference, children, descendants, is_field};

const DEFAULT: &str = "default";

pub struct JavaScript;

struct Reader<'a> {
    source: &'a ParsedFile<'a>,
    outline: Outline,
    /// By local name: what was imported by name, and the modules that were imported whole.
    imported: BTreeMap<String, Reference>,
    namespaces: BTreeMap<&'a str, &'a str>,
}

impl Language for JavaScript {
    fn grammar(&self, extension: &str) -> tree_sitter::Language {
        match extension {
            "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
            "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            _ => tree_sitter_javascript::LANGUAGE.into(),
        }
    }

    fn outline(&self, source: &ParsedFile<'_>) -> Outline {
        let (imported, namespaces) = Default::default();
        let mut reader = Reader { source, outline: Outline::default(), imported, namespaces };
        // An import may come after the `export` that passes it on.
        let mut statements = children(source.root);
        statements.sort_by_key(|statement| statement.kind() != "import_statement");
        for statement in statements {
            match statement.kind() {
                "import_statement" => drop(reader.import(statement)),
                "export_statement" => reader.export(statement),
                _ => drop(reader.declare(statement)),
            }
        }
        reader.read_body();
        signatures::read(source, &mut reader.outline, &reader.imported, &reader.namespaces);
        reader.outline
    }

    fn resolve(
        &self,
        project: &dyn ProjectFiles,
        from: &RepoPath,
        reference: &[String],
    ) -> Option<Resolution> {
        let [specifier, name] = reference else { return None };
        let files = modules::find(project, from, specifier)?;
        let is_by_manifest = !modules::is_relative(specifier);
        Some(Resolution { is_by_manifest, ..Resolution::new(files, std::slice::from_ref(name)) })
    }
}

impl<'a> Reader<'a> {
    fn import(&mut self, statement: Node<'a>) -> Option<()> {
        let module = self.string(statement.child_by_field_name("source")?)?;
        let clause = children(statement).into_iter().find(|node| node.kind() == "import_clause")?;
        for part in children(clause) {
            match part.kind() {
                "identifier" => self.bind(self.source.text_of(part), module, DEFAULT, part),
                "namespace_import" => {
                    self.namespaces.insert(self.source.text_of(part.named_child(0)?), module);
                }
                _ => {
                    for specifier in children(part) {
                        let Some((name, alias)) = self.name_and_alias(specifier) else { continue };
                        self.bind(alias, module, name, specifier);
                    }
                }
            }
        }
        Some(())
    }

    fn export(&mut self, statement: Node<'a>) {
        let module = statement.child_by_field_name("source").and_then(|node| self.string(node));
        let has_token =
            |token| statement.children(&mut statement.walk()).any(|n| n.kind() == token);
        let declared = statement.child_by_field_name("declaration").map(|node| self.declare(node));
        let names = if has_token(DEFAULT) { vec![DEFAULT] } else { declared.unwrap_or_default() };
        self.outline.exports.extend(names.into_iter().map(|name| (name.to_owned(), None)));
        // `export = value`
        self.outline.is_open |= has_token("=");
        if has_token("*") {
            self.outline.wildcards.extend(module.map(|module| vec![module.to_owned()]));
        }
        for part in children(statement) {
            if part.kind() == "namespace_export" {
                let name = part.named_child(0).map(|name| self.source.text_of(name).to_owned());
                self.outline.exports.extend(name.map(|name| (name, None)));
            }
            for specifier in children(part).into_iter().filter(|_| part.kind() == "export_clause") {
                let Some((name, alias)) = self.name_and_alias(specifier) else { continue };
                let origin = module.map(|module| vec![module.to_owned(), name.to_owned()]);
                if let Some(origin) = &origin {
                    self.outline.add_use(origin.clone(), specifier);
                }
                let origin = origin.or_else(|| self.imported.get(name).cloned());
                // A type of the file's own may share the name of an imported value.
                self.outline.exports.entry(alias.to_owned()).or_insert(origin);
            }
        }
    }

    /// Binds the names that a top-level statement declares, and gives them.
    fn declare(&mut self, statement: Node<'a>) -> Vec<&'a str> {
        let is_wrapper = |node: Node<'_>| {
            matches!(
                node.kind(),
                "lexical_declaration" | "variable_declaration" | "ambient_declaration"
            )
        };
        let mut names = Vec::new();
        for declaration in descendants(statement, is_wrapper) {
            let alias = declaration.named_child(0).filter(|_| declaration.kind() == "import_alias");
            let Some(pattern) = declaration.child_by_field_name("name").or(alias) else { continue };
            let leaves = descendants(pattern, |_| true).filter(|node| node.child_count() == 0);
            names.extend(leaves.map(|leaf| self.source.text_of(leaf)));
            self.require(declaration, pattern);
        }
        for name in &names {
            self.outline.bind(name);
        }
        names
    }

    /// `const api = require("./api")`, or `const { getItems } = require("./api")`.
    fn require(&mut self, declaration: Node<'a>, pattern: Node<'a>) -> Option<()> {
        let module = self.required_by(declaration)?;
        if pattern.kind() == "identifier" {
            self.namespaces.insert(self.source.text_of(pattern), module);
        }
        for part in children(pattern).into_iter().filter(|_| pattern.kind() == "object_pattern") {
            let whole = self.source.text_of(part);
            match (part.kind(), self.source.field(part, "key"), self.source.field(part, "value")) {
                ("shorthand_property_identifier_pattern", ..) => {
                    self.bind(whole, module, whole, part);
                }
                ("pair_pattern", Some(name), Some(alias)) => self.bind(alias, module, name, part),
                _ => {}
            }
        }
        Some(())
    }

    fn required_by(&self, declaration: Node<'_>) -> Option<&'a str> {
        let call = declaration.child_by_field_name("value")?;
        self.source.field(call, "function").filter(|function| *function == "require")?;
        self.string(call.child_by_field_name("arguments")?.named_child(0)?)
    }

    fn read_body(&mut self) {
        let source = self.source;
        let is_import =
            |node: Node<'_>| node.kind() == "import_statement" || self.required_by(node).is_some();
        let variables = source.possible_variables(is_import, |node| is_field(node, "object"));
        for node in source.nodes() {
            let part = |field| source.field(node, field).unwrap_or_default();
            match (node.kind(), source.text_of(node)) {
                ("member_expression", "module.exports") | ("identifier", "exports") => {
                    self.outline.exports.insert(DEFAULT.to_owned(), None);
                    self.outline.is_open |= self.assign_exports(node).is_none();
                }
                ("member_expression", _) if !variables.contains(part("object")) => {
                    let is_set = is_field(node, "left");
                    if let Some(module) = self.namespaces.get(part("object")).filter(|_| !is_set) {
                        let reference = vec![(*module).to_owned(), part("property").to_owned()];
                        self.outline.add_use(reference, node);
                    }
                }
                ("call_expression", _) => {
                    self.outline.add_call(part("function"), node, &self.imported);
                }
                ("new_expression", _) => {
                    self.outline.add_call(part("constructor"), node, &self.imported);
                }
                _ => {}
            }
        }
    }

    /// Reads `exports.name`, or `module.exports = { name }`. `None` for anything less plain.
    fn assign_exports(&mut self, exports: Node<'a>) -> Option<()> {
        let (source, parent) = (self.source, exports.parent()?);
        let names = if parent.kind() == "member_expression" {
            vec![source.field(parent, "property")?]
        } else {
            let object =
                parent.child_by_field_name("right").filter(|_| is_field(exports, "left"))?;
            let key = |session: Node<'a>| match session.kind() {
                "shorthand_property_identifier" | "comment" => Some(source.text_of(session)),
                _ => {
                    let key = session
                        .child_by_field_name("key")
                        .or(session.child_by_field_name("name"))?;
                    self.string(key)
                        .or((key.kind() == "property_identifier").then(|| source.text_of(key)))
                }
            };
            let members = children(Some(object).filter(|object| object.kind() == "object")?);
            members.into_iter().map(key).collect::<Option<_>>()?
        };
        self.outline.exports.extend(names.into_iter().map(|name| (name.to_owned(), None)));
        Some(())
    }

    fn bind(&mut self, alias: &str, module: &str, name: &str, node: Node<'_>) {
        let reference = vec![module.to_owned(), name.to_owned()];
        self.outline.bound.insert(alias.to_owned());
        self.outline.add_use(reference.clone(), node);
        self.imported.insert(alias.to_owned(), reference);
    }

    /// `name as alias`, where the alias is the name unless it is given.
    fn name_and_alias(&self, specifier: Node<'_>) -> Option<(&'a str, &'a str)> {
        let name = self.source.field(specifier, "name")?;
        Some((name, self.source.field(specifier, "alias").unwrap_or(name)))
    }

    fn string(&self, node: Node<'_>) -> Option<&'a str> {
        (node.kind() == "string").then(|| self.source.text_of(node).trim_matches(['"', '\'']))
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_outlines;

    #[test]
    fn es_modules_export_only_what_they_say() {
        check_outlines(
            "a.ts",
            &[
                ("export const a = 1, { b } = c; function f() {}", "exports a b; keeps f"),
                ("export interface I {} export type T = I;", "exports I T"),
                ("export default function f() {}", "exports default; keeps f"),
                ("const a = 1; export { a as b };", "exports b; keeps a"),
                ("export { a as b } from './m';", "exports b=./m.a; uses ./m.a"),
                ("export * from './m'; export * as n from './n';", "exports n ./m.*"),
                ("export = value;", "exports anything"),
                ("export const = ;", "no outline"),
            ],
        );
    }

    #[test]
    fn imports_and_members_of_namespaces_are_uses() {
        check_outlines(
            "a.ts",
            &[
                ("import d, { a as b } from './m';", "keeps b d; uses ./m.default ./m.a"),
                ("import { C } from './m'; new C();", "keeps C; uses ./m.C ./m.C; calls C"),
                ("import * as m from './m'; m.a; m.b = 1;", "uses ./m.a"),
                ("import * as m from './m'; (m) => m.a;", ""),
            ],
        );
    }

    #[test]
    fn commonjs_is_read_while_it_is_plain() {
        check_outlines(
            "a.js",
            &[
                ("exports.a = 1; module.exports.b = 2;", "exports a b default"),
                ("module.exports = { a, b: 1, c() {} };", "exports a b c default"),
                ("module.exports = { ...rest };", "exports default anything"),
                ("const m = require('./m'); m.a;", "keeps m; uses ./m.a; calls require"),
            ],
        );
    }
}
