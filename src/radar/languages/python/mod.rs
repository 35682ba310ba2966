//! Python. A reference is a dotted name, led by an empty part for each dot of a relative import.

mod signatures;

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::{Language, ProjectFiles, Resolution};
use crate::git::RepoPath;
use crate::radar::outline::{
    Outline, ParsedFile, Reference, children, descendants, is_field, with_name,
};

const PACKAGE_FILE: &str = "__init__.py";
/// A module that mentions one of these may make names as it runs.
const DYNAMIC_NAME_MAKERS: &[&str] = &["globals", "exec", "__path__", "modules"];

pub struct Python;

impl Language for Python {
    fn grammar(&self, _: &str) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn outline(&self, source: &ParsedFile<'_>) -> Outline {
        let mut outline = Outline::default();
        let mut imported = BTreeMap::new();
        for statement in source.nodes().filter(|node| is_import(*node)) {
            import(source, statement, &mut outline, &mut imported);
        }
        let is_scope =
            |node: Node<'_>| matches!(node.kind(), "function_definition" | "class_definition");
        for node in descendants(source.root, |node| !is_scope(node)) {
            let target = match node.kind() {
                "function_definition" | "class_definition" | "named_expression" => {
                    node.child_by_field_name("name")
                }
                "assignment" | "for_statement" | "type_alias_statement" => {
                    node.child_by_field_name("left")
                }
                "as_pattern_target" => Some(node),
                _ => None,
            };
            for name in target.into_iter().flat_map(|target| descendants(target, |_| true)) {
                if name.kind() == "identifier" {
                    outline.define(source.text_of(name));
                }
            }
        }
        outline.is_open = outline.exports.contains_key("__getattr__");

        let variables = source.possible_variables(is_import, |node| is_field(node, "object"));
        for node in source.nodes() {
            let text = source.text_of(node);
            match node.kind() {
                "identifier" => outline.is_open |= DYNAMIC_NAME_MAKERS.contains(&text),
                "global_statement" => {
                    for name in children(node) {
                        outline.define(source.text_of(name));
                    }
                }
                "call" => {
                    let function = source.field(node, "function").unwrap_or_default();
                    outline.add_call(function, node, &imported);
                }
                "attribute" if !is_field(node, "object") && !is_field(node, "left") => {
                    let (first, rest) = text.split_once('.').unwrap_or_default();
                    if let Some(module) = imported.get(first).filter(|_| !variables.contains(first))
                    {
                        let is_name =
                            |part: &&str| part.chars().all(|c| c == '_' || c.is_alphanumeric());
                        let rest = rest.split('.').take_while(is_name).map(str::to_owned);
                        outline.add_use(module.iter().cloned().chain(rest).collect(), node);
                    }
                }
                _ => {}
            }
        }
        signatures::read(source, &mut outline, &imported);
        outline
    }

    fn resolve(
        &self,
        project: &dyn ProjectFiles,
        from: &RepoPath,
        reference: &[String],
    ) -> Option<Resolution> {
        let dots = reference.iter().take_while(|part| part.is_empty()).count();
        let names = &reference[dots..];
        let mut above: Vec<RepoPath> = from.folders_above().collect();
        above.reverse();
        if dots > 0 {
            let package = above.get(dots - 1)?;
            let own = Some(package.join(PACKAGE_FILE)).filter(|file| project.has(file));
            return find_module(project, package, own, names);
        }
        // Imports start from a folder that is not itself a package.
        above.retain(|folder| !project.has(&folder.join(PACKAGE_FILE)));
        let mut roots = above.into_iter().flat_map(|folder| [folder.clone(), folder.join("src")]);
        roots.find_map(|root| find_module(project, &root, None, names))
    }
}

/// Goes down through packages for as long as `names` lead to modules.
fn find_module(
    project: &dyn ProjectFiles,
    start: &RepoPath,
    mut module: Option<RepoPath>,
    names: &[String],
) -> Option<Resolution> {
    let mut folder = start.clone();
    for (depth, name) in names.iter().enumerate() {
        let (package, file) = (folder.join(name), folder.join(&format!("{name}.py")));
        if project.has(&package.join(PACKAGE_FILE)) {
            module = Some(package.join(PACKAGE_FILE));
        } else if project.has(&file) {
            module = Some(file);
        } else if project.has_folder(&package) {
            module = None;
        } else {
            // Every module has `__name__` and the like.
            let path = if name.starts_with("__") { &[] } else { &names[depth..] };
            return Some(Resolution::new(vec![module?], path));
        }
        folder = package;
    }
    Some(Resolution::new(vec![module?], &[]))
}

fn is_import(node: Node<'_>) -> bool {
    matches!(node.kind(), "import_statement" | "import_from_statement")
}

fn import(
    source: &ParsedFile<'_>,
    statement: Node<'_>,
    outline: &mut Outline,
    imported: &mut BTreeMap<String, Reference>,
) {
    let from = source.field(statement, "module_name").map(dotted);
    // An import that may fail has a fallback.
    let ancestors = std::iter::successors(statement.parent(), Node::parent);
    let is_tentative = ancestors.into_iter().any(|above| above.kind() == "try_statement");
    if children(statement).iter().any(|part| part.kind() == "wildcard_import") {
        outline.wildcards.extend(from.clone());
    }
    for item in statement.children_by_field_name("name", &mut statement.walk()) {
        let name = source.field(item, "name").unwrap_or(source.text_of(item));
        let alias = source.field(item, "alias");
        let (local, reference) = match (&from, alias) {
            (Some(module), _) => (alias.unwrap_or(name), with_name(module, name)),
            (None, Some(alias)) => (alias, dotted(name)),
            (None, None) => {
                let first = name.split('.').next().unwrap_or(name);
                (first, vec![first.to_owned()])
            }
        };
        // `import a.b` and `import a.c` bind the same `a`.
        if imported.get(local) != Some(&reference) {
            outline.define(local);
        }
        if !is_tentative {
            outline.add_use(reference.clone(), item);
            outline.exports.insert(local.to_owned(), Some(reference.clone()));
            imported.insert(local.to_owned(), reference);
        }
    }
}

fn dotted(name: &str) -> Reference {
    let rest = name.trim_start_matches('.');
    let dots = std::iter::repeat_n("", name.len() - rest.len());
    dots.chain(rest.split_terminator('.')).map(|part| part.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::{check_outlines, check_resolutions};

    #[test]
    fn top_level_names_are_exported() {
        check_outlines(
            "a.py",
            &[
                ("def f():\n  local = 1\nclass C:\n  member = 1", "exports C f"),
                ("a, b = 1, 2\nif a:\n  c = 3", "exports a b c"),
                ("def f():\n  global g", "exports f g"),
                ("from .m import a as b", "exports b=.m.a; uses .m.a"),
                ("from m import *", "exports m.*"),
                ("try:\n  from m import a\nexcept: pass", "exports a"),
                ("def __getattr__(name): pass", "exports __getattr__ anything"),
                ("globals()", "exports anything; calls globals"),
                ("def f(:", "no outline"),
            ],
        );
    }

    #[test]
    fn attributes_of_modules_and_calls_are_uses() {
        check_outlines(
            "a.py",
            &[
                ("import m\nm.a.b", "exports m=m; uses m m.a.b"),
                ("import m.n as o\no.a", "exports o=m.n; uses m.n m.n.a"),
                ("from m import f\nf()", "exports f=m.f; uses m.f m.f; calls f"),
                ("import m\nm.a = 1", "exports a m; uses m"),
                ("import m\ndef f(m): m.a", "exports f m=m; uses m"),
            ],
        );
    }

    #[test]
    fn a_dotted_name_is_followed_through_packages() {
        let files = [
            ("main.py", ""),
            ("src/app/__init__.py", ""),
            ("src/app/api.py", ""),
            ("src/app/sub/__init__.py", ""),
            ("src/app/sub/job.py", ""),
            ("tools/run.py", ""),
        ];
        check_resolutions(
            &files,
            &[
                ("main.py", &["app", "api", "get"], "get in src/app/api.py"),
                ("main.py", &["app", "version"], "version in src/app/__init__.py"),
                ("main.py", &["app", "api", "__name__"], "src/app/api.py"),
                ("main.py", &["tools", "run", "go"], "go in tools/run.py"),
                ("main.py", &["os", "path"], ""),
                ("src/app/api.py", &["", "sub", "job"], "src/app/sub/job.py"),
                ("src/app/sub/job.py", &["", "", "api", "get"], "get in src/app/api.py"),
                ("src/app/sub/job.py", &["api", "get"], ""),
            ],
        );
    }
}
