//! Reads paths, and the trees of them in a `use`.

use tree_sitter::Node;

use crate::radar::outline::{ParsedFile, Reference, children, with_name};

pub fn segments(source: &ParsedFile<'_>, path: Node<'_>) -> Reference {
    source.text_of(path).split("::").map(|part| part.trim().to_owned()).collect()
}

/// Each path that a `use` brings in, with its local name; a glob has none.
pub fn use_tree<'t>(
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
