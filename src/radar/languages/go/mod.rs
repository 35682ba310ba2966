//! Go. A reference is an import path and a name. The path is empty for the file's own package.

mod signatures;

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{Language, ProjectFiles, Resolution, nearest_with};
use crate::git::RepoPath;
use crate::radar::manifests::{GO_MOD, Manifest};
use crate::radar::outline::{Outline, ParsedFile, descendants, is_field};

/// What can be called without being declared.
const BUILT_IN: &str = "append cap clear close complex copy delete imag len make max min new panic \
    print println real recover any bool byte complex64 complex128 error float32 float64 int int8 \
    int16 int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr";

pub struct Go;

impl Language for Go {
    fn grammar(&self, _: &str) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn outline(&self, source: &ParsedFile<'_>) -> Outline {
        let mut outline = Outline::default();
        let mut packages = BTreeMap::new();
        let is_group = |node: Node<'_>| {
            matches!(node.kind(), "source_file" | "import_spec_list" | "var_spec_list")
                || matches!(
                    node.kind().strip_suffix("_declaration"),
                    Some("import" | "type" | "var" | "const")
                )
        };
        for node in descendants(source.root, is_group) {
            if let Some(path) = source.field(node, "path").map(|path| path.trim_matches(['"', '`']))
            {
                let last = path.rsplit('/').next().unwrap_or(path);
                packages.insert(source.field(node, "name").unwrap_or(last), path);
            } else if node.kind() != "method_declaration" {
                for name in node.children_by_field_name("name", &mut node.walk()) {
                    outline.define(source.text_of(name));
                }
            }
        }

        let is_callee = |node: Node<'_>| is_field(node, "function");
        let is_import = |node: Node<'_>| node.kind() == "import_declaration";
        let variables = source.possible_variables(is_import, |node| is_field(node, "operand"));
        // A name that is written other than to call it may be a variable that holds a function.
        let declared: BTreeSet<_> = source.possible_variables(is_import, is_callee);
        for node in source.nodes() {
            let part = |field| source.field(node, field).unwrap_or_default();
            let (package, name) = match node.kind() {
                "selector_expression" => (part("operand"), part("field")),
                "qualified_type" => (part("package"), part("name")),
                "identifier" if is_callee(node) => {
                    let name = source.text_of(node);
                    outline.add_call(name, node, &BTreeMap::new());
                    let is_known =
                        declared.contains(name) || BUILT_IN.split(' ').any(|it| it == name);
                    if !is_known && !packages.contains_key(".") {
                        outline.add_use(vec![String::new(), name.to_owned()], node);
                    }
                    continue;
                }
                _ => continue,
            };
            if let Some(path) = packages.get(package).filter(|_| !variables.contains(package)) {
                outline.add_use(vec![(*path).to_owned(), name.to_owned()], node);
            }
        }
        signatures::read(source, &mut outline, &packages);
        outline
    }

    fn resolve(
        &self,
        project: &dyn ProjectFiles,
        from: &RepoPath,
        reference: &[String],
    ) -> Option<Resolution> {
        let [import, name] = reference else { return None };
        let folder = if import.is_empty() {
            from.parent()
        } else {
            let root = nearest_with(project, from, GO_MOD)?;
            let manifest = project.manifest(&root.join(GO_MOD))?;
            let Manifest::GoModule(module) = &*manifest else { return None };
            root.follow(RepoPath::from_git(import).below(&RepoPath::from_git(module))?)?
        };
        let is_own = |file: &&RepoPath| {
            super::extension(file) == "go" && file.below(&folder) == Some(file.file_name())
        };
        let files: Vec<_> =
            project.files_below(&folder).into_iter().filter(is_own).cloned().collect();
        (!files.is_empty()).then(|| Resolution::new(files, std::slice::from_ref(name)))
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::{check_outlines, check_resolutions};

    #[test]
    fn declarations_but_not_methods_are_exported() {
        check_outlines(
            "a.go",
            &[
                ("package p; func F() {}; type T int; func (T) M() {}", "exports F T"),
                ("package p\nvar a, b int\nconst (\nC = 1\nD = 2\n)\n", "exports C D a b"),
                ("package p; func F( {", "no outline"),
            ],
        );
    }

    #[test]
    fn members_of_packages_and_undeclared_calls_are_uses() {
        check_outlines(
            "a.go",
            &[
                (
                    r#"package p; import "x/api"; var v api.T = api.V"#,
                    "exports v; uses x/api.T x/api.V",
                ),
                (r#"package p; import a "x/api"; var v = a.V"#, "exports v; uses x/api.V"),
                (r#"package p; import "x/api"; func f(api T) { _ = api.V }"#, "exports f"),
                ("package p; func f() { g(len(s)) }", "exports f; uses .g; calls g len"),
                ("package p; func f(g func()) { g() }", "exports f; calls g"),
                (r#"package p; import . "x/api"; func f() { g() }"#, "exports f; calls g"),
            ],
        );
    }

    #[test]
    fn a_package_is_all_the_go_files_of_a_folder() {
        let files = [
            ("go.mod", "module example.com/app"),
            ("main.go", ""),
            ("api/a.go", ""),
            ("api/b.go", ""),
            ("api/README.md", ""),
        ];
        check_resolutions(
            &files,
            &[
                ("main.go", &["example.com/app/api", "Get"], "Get in api/a.go api/b.go"),
                ("api/a.go", &["", "get"], "get in api/a.go api/b.go"),
                ("main.go", &["example.com/app/missing", "Get"], ""),
                ("main.go", &["example.com/application/api", "Get"], ""),
                ("main.go", &["fmt", "Println"], ""),
            ],
        );
    }
}
