//! Go. A reference is an import path and a name. The path is empty for the file's own package.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{Language, ProjectFiles, Resolution, nearest_with};
use crate::git::RepoPath;
use crate::radar::outline::{Outline, ParsedFile, descendants, is_field};

const MANIFEST: &str = "go.mod";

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
            let root = nearest_with(project, from, MANIFEST)?;
            let manifest = project.text(&root.join(MANIFEST))?;
            let module = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            let module = RepoPath::from_git(module.split_whitespace().next()?.trim_matches('"'));
            root.follow(RepoPath::from_git(import).below(&module)?)?
        };
        let mut files = project.files_in(&folder);
        files.retain(|file| super::extension(file) == "go");
        (!files.is_empty()).then(|| Resolution { files, name: Some(name.clone()) })
    }
}
