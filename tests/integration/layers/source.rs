//! Reads Huddle's own source: its modules, and which of them each one uses.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tree_sitter::Node;

/// A module's path from the crate's root, or an item's.
pub type ModulePath = Vec<String>;

pub struct Crate {
    pub modules: BTreeMap<ModulePath, Module>,
}

pub struct Module {
    pub text: String,
    /// Its code, without comments, strings or inline test modules.
    pub tokens: Vec<String>,
    /// Every path in it that starts at `crate`, `super` or `self`, made absolute.
    paths: Vec<ModulePath>,
}

impl Crate {
    pub fn read(src: &Path) -> Self {
        let paths = ignore::Walk::new(src).map(|entry| entry.unwrap().into_path());
        let is_product_code = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "rs")
                && !path.ends_with("tests.rs")
                && !path.ends_with("testing.rs")
        };
        Self::of(paths.filter(is_product_code).map(|path| {
            let name = path.strip_prefix(src).unwrap().to_string_lossy().replace('\\', "/");
            (name, std::fs::read_to_string(&path).unwrap())
        }))
    }

    /// From each file's path below `src`, and its text.
    pub fn of(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let module = |(file, text): (String, String)| {
            let names = file.trim_end_matches(".rs").split('/');
            let path: ModulePath =
                names.filter(|name| !["mod", "lib"].contains(name)).map(str::to_owned).collect();
            let tokens = tokens_of(&text);
            let paths = paths_in(&tokens, &path);
            (path, Module { text, tokens, paths })
        };
        Self { modules: files.into_iter().map(module).collect() }
    }

    /// The modules that define what `module` refers to.
    pub fn used_by(&self, module: &Module) -> Vec<ModulePath> {
        module.paths.iter().map(|path| self.home_of(path)).collect()
    }

    /// Follows re-exports, so that going through a parent hides no cycle.
    fn home_of(&self, path: &[String]) -> ModulePath {
        let depth = (0..=path.len()).rfind(|&depth| self.modules.contains_key(&path[..depth]));
        let (module, item) = path.split_at(depth.unwrap_or(0));
        let re_export = self.modules[module].paths.iter().find(|inner| {
            inner.starts_with(module)
                && inner.len() > module.len() + 1
                && inner.last() == item.first()
        });
        re_export
            .filter(|inner| *inner != path)
            .map_or_else(|| module.to_vec(), |it| self.home_of(it))
    }
}

impl Module {
    /// The modules that it declares, in the groups that blank lines make.
    pub fn layers(&self) -> Vec<Vec<&str>> {
        fn declared(line: &str) -> Option<&str> {
            line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')
        }
        let groups =
            self.text.split("\n\n").map(|group| group.lines().filter_map(declared).collect());
        groups.filter(|group: &Vec<_>| !group.is_empty()).collect()
    }

    /// Whether these tokens, given with spaces between them, follow each other in its code.
    pub fn mentions(&self, phrase: &str) -> bool {
        let phrase: Vec<&str> = phrase.split(' ').collect();
        self.tokens.windows(phrase.len()).any(|window| window == phrase)
    }

    pub fn public_types(&self) -> impl Iterator<Item = &str> {
        self.tokens.windows(3).filter_map(|window| {
            let is_public = window[0] == "pub" || window[0] == ")";
            let is_type = ["struct", "enum", "trait", "type"].contains(&window[1].as_str());
            (is_public && is_type).then_some(window[2].as_str())
        })
    }
}

fn tokens_of(text: &str) -> Vec<String> {
    fn collect(node: Node<'_>, text: &str, tokens: &mut Vec<String>) {
        match node.kind() {
            "line_comment" | "string_literal" | "raw_string_literal" => {}
            "mod_item" if node.child_by_field_name("body").is_some() => {}
            _ if node.child_count() == 0 => tokens.push(text[node.byte_range()].to_owned()),
            _ => node.children(&mut node.walk()).for_each(|child| collect(child, text, tokens)),
        }
    }
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
    let mut tokens = Vec::new();
    collect(parser.parse(text, None).unwrap().root_node(), text, &mut tokens);
    tokens
}

fn paths_in(tokens: &[String], module: &[String]) -> Vec<ModulePath> {
    let (mut paths, mut rest) = (Vec::new(), tokens);
    while let [first, second, ..] = rest {
        rest = if ["crate", "super", "self"].contains(&first.as_str()) && second == "::" {
            read_tree(rest, module.to_vec(), &mut paths)
        } else {
            &rest[1..]
        };
    }
    paths
}

/// Reads `a::b` or `a::{b, c::d}` onto `path`, and returns the tokens after it.
fn read_tree<'t>(
    tokens: &'t [String],
    mut path: ModulePath,
    paths: &mut Vec<ModulePath>,
) -> &'t [String] {
    let mut rest = &tokens[1..];
    match tokens[0].as_str() {
        "{" => {
            while rest[0] != "}" {
                rest = match rest[0].as_str() {
                    "," => &rest[1..],
                    "as" => &rest[2..],
                    _ => read_tree(rest, path.clone(), paths),
                };
            }
            return &rest[1..];
        }
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.to_owned()),
    }
    if rest.first().is_some_and(|next| next == "::") {
        return read_tree(&rest[1..], path, paths);
    }
    paths.push(path);
    rest
}
