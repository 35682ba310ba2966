//! Follows a command's syntax tree in the order in which the shell would run it.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use super::words::ShellState;
use super::{Kill, Script, Word, readers};
use crate::lines::Proposal;

/// Beyond either of these, the rest of a command counts as opaque.
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 50_000;

pub struct Walker {
    pub script: Script,
    pub scope: ShellState,
    /// Where `cd -` and `popd` lead, the latest last.
    pub earlier_folders: Vec<Option<PathBuf>>,
    /// Folders that do not exist yet, and will by the time that later commands run.
    pub made_folders: Vec<PathBuf>,
    /// Where the command starts, which is the best guess after a `cd` to somewhere unknown.
    pub start: PathBuf,
    /// Whether it has made a repository or a worktree, which later git commands may be for.
    pub has_new_repository: bool,
    /// The source of each function's body.
    pub functions: HashMap<String, String>,
    /// The processes that it has looked up, which a later `kill` may be given.
    pub processes_found: Vec<Kill>,
    /// How often git has been asked about the command's words.
    pub git_queries: Cell<usize>,
    /// What the last command prints, where that is known, and the id of the redirection that gets it.
    output: Option<(usize, String)>,
    depth: usize,
    steps: usize,
}

pub fn read(command: &str, cwd: &Path) -> Script {
    let mut walker = Walker {
        script: Script::default(),
        scope: ShellState { cwd: Some(cwd.to_owned()), ..ShellState::default() },
        earlier_folders: Vec::new(),
        made_folders: Vec::new(),
        start: cwd.to_owned(),
        has_new_repository: false,
        functions: HashMap::new(),
        processes_found: Vec::new(),
        git_queries: Cell::new(0),
        output: None,
        depth: 0,
        steps: 0,
    };
    walker.follow_source(command);
    walker.script
}

impl Walker {
    /// Follows shell source, as `eval` would run it.
    pub fn follow_source(&mut self, source: &str) {
        let mut parser = Parser::new();
        match parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()
            .and_then(|()| parser.parse(source, None))
        {
            Some(tree) => {
                self.script.is_opaque |= tree.root_node().has_error();
                self.visit(tree.root_node(), source);
            }
            None => self.script.is_opaque = true,
        }
    }

    /// Runs `body` so that no `cd` or assignment in it outlasts it.
    pub fn in_subshell(&mut self, body: impl FnOnce(&mut Self)) {
        let outer = (self.scope.clone(), self.earlier_folders.clone());
        body(self);
        (self.scope, self.earlier_folders) = outer;
    }

    fn visit(&mut self, node: Node<'_>, source: &str) {
        self.visit_redirected(node, source, &[]);
    }

    /// The parser hangs the redirections at the end of `a && b > log` on the whole list, so they
    /// are handed down to its last command.
    fn visit_redirected(&mut self, node: Node<'_>, source: &str, redirects: &[Node<'_>]) {
        self.steps += 1;
        if self.depth == MAX_DEPTH || self.steps > MAX_STEPS {
            return self.give_up_on(&source[node.byte_range()]);
        }
        self.depth += 1;
        match node.kind() {
            "command" => self.visit_command(node, source, redirects),
            "list" | "negated_command" => self.visit_list(node, source, redirects),
            "file_redirect" => self.visit_redirect(node, source),
            "redirected_statement" => self.visit_redirected_statement(node, source),
            "variable_assignment" => self.visit_assignment(node, source),
            "for_statement" => self.visit_for_loop(node, source),
            "function_definition" => {
                let text = |field| {
                    node.child_by_field_name(field).map(|part| source[part.byte_range()].to_owned())
                };
                self.functions.extend(text("name").zip(text("body")));
            }
            "subshell" | "command_substitution" | "process_substitution" => {
                self.in_subshell(|walker| walker.visit_children(node, source));
            }
            "pipeline" => self.visit_pipeline(node, source, redirects),
            _ => self.visit_children(node, source),
        }
        self.depth -= 1;
    }

    fn visit_children(&mut self, node: Node<'_>, source: &str) {
        for child in node.named_children(&mut node.walk()) {
            self.visit(child, source);
        }
    }

    /// A chain of `&&` nests as deep as it is long, with its first command innermost.
    fn visit_list(&mut self, mut node: Node<'_>, source: &str, redirects: &[Node<'_>]) {
        let mut last_first = Vec::new();
        loop {
            let mut parts: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
            let inner = (parts.first().is_some_and(|first| first.kind() == "list"))
                .then(|| parts.remove(0));
            last_first.extend(parts.into_iter().rev());
            let Some(inner) = inner else { break };
            node = inner;
        }
        while let Some(part) = last_first.pop() {
            self.visit_redirected(
                part,
                source,
                if last_first.is_empty() { redirects } else { &[] },
            );
        }
    }

    fn visit_pipeline(&mut self, node: Node<'_>, source: &str, redirects: &[Node<'_>]) {
        let stages: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
        for (position, &stage) in stages.iter().enumerate() {
            let redirects = if position + 1 == stages.len() { redirects } else { &[] };
            // In `cd sub && ls 2>&1 | head`, the parser takes the `cd` into the first stage too.
            if stage.child_by_field_name("body").is_some_and(|body| body.kind() == "list") {
                self.visit_redirected(stage, source, redirects);
            } else {
                self.in_subshell(|walker| walker.visit_redirected(stage, source, redirects));
            }
        }
    }

    fn visit_command(&mut self, node: Node<'_>, source: &str, outer_redirects: &[Node<'_>]) {
        // Its substitutions and redirections run first, and its assignments are for it alone.
        self.in_subshell(|walker| walker.visit_children(node, source));
        let Some(name) = node.child_by_field_name("name") else { return };
        let name = self.scope.expand(name, source);
        let redirects = [&fields(node, "redirect"), outer_redirects].concat();
        if let [Some(name)] = &name[..]
            && readers::only_reads(name)
            && !self.functions.contains_key(name)
        {
            self.output = self.redirected_output(name, node, &redirects, source);
            return;
        }
        // The parser takes the words after a redirection's target for more targets.
        let trailing_words = redirects.iter().flat_map(|redirect| {
            fields(*redirect, "destination")
                .into_iter()
                .skip(1)
                .chain(fields(*redirect, "argument"))
        });
        let arguments = fields(node, "argument")
            .into_iter()
            .chain(trailing_words)
            .flat_map(|word| self.scope.expand(word, source));
        let assignments = node
            .named_children(&mut node.walk())
            .filter(|child| child.kind() == "variable_assignment")
            .map(|assignment| Some(source[assignment.byte_range()].to_owned()))
            .collect::<Vec<Word>>();
        let words: Vec<Word> = assignments.into_iter().chain(name).chain(arguments).collect();
        let input = redirects.iter().find_map(|redirect| self.input_of(*redirect, source));
        self.follow_command(&words, input.as_deref());
    }

    /// The text of a here-document or a here-string.
    fn input_of(&self, redirect: Node<'_>, source: &str) -> Word {
        let mut cursor = redirect.walk();
        let mut parts = redirect.named_children(&mut cursor);
        match redirect.kind() {
            "heredoc_redirect" => parts
                .find(|part| part.kind() == "heredoc_body")
                .map(|body| source[body.byte_range()].to_owned()),
            "herestring_redirect" => self.scope.value(parts.last()?, source),
            _ => None,
        }
    }

    fn visit_redirected_statement(&mut self, node: Node<'_>, source: &str) {
        let mut parts: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
        // `{ cd sub; ...; } > log` opens its file first, while `cd sub && ... > log` does so last.
        if node.child_by_field_name("body").is_some_and(|body| body.kind() == "compound_statement")
        {
            parts.rotate_left(1);
        }
        let is_redirect = |part: &Node<'_>| part.kind().ends_with("_redirect");
        let redirects: Vec<Node<'_>> = parts.iter().copied().filter(is_redirect).collect();
        for part in parts {
            self.visit_redirected(part, source, if is_redirect(&part) { &[] } else { &redirects });
        }
    }

    fn visit_redirect(&mut self, node: Node<'_>, source: &str) {
        self.visit_children(node, source);
        let operator = node
            .children(&mut node.walk())
            .find(|child| !child.is_named())
            .map(|operator| operator.kind());
        let Some(target) = node.child_by_field_name("destination") else { return };
        let is_descriptor = operator == Some(">&") && target.kind() == "number";
        if matches!(operator, Some(">" | ">>" | ">|" | "&>" | "&>>" | ">&"))
            && !is_descriptor
            && target.kind() != "process_substitution"
        {
            let target = self.scope.expand(target, source);
            let content = self.output.take_if(|(id, _)| *id == node.id()).map(|it| it.1);
            if matches!(operator, Some(">>" | "&>>")) {
                self.write_as(&target, &Proposal::Append(content));
            } else {
                self.overwrite_with(&target, content);
            }
        }
    }

    fn visit_assignment(&mut self, node: Node<'_>, source: &str) {
        self.visit_children(node, source);
        let Some(name) = node.child_by_field_name("name") else { return };
        if let Some(array) =
            node.child_by_field_name("value").filter(|value| value.kind() == "array")
        {
            let words = array
                .named_children(&mut array.walk())
                .flat_map(|word| self.scope.expand(word, source))
                .collect();
            self.scope.arrays.insert(source[name.byte_range()].to_owned(), words);
        }
        let is_plain = name.next_sibling().is_some_and(|operator| operator.kind() == "=");
        let value = node
            .child_by_field_name("value")
            .map_or(Some(String::new()), |value| self.scope.value(value, source));
        self.set_variable(&source[name.byte_range()], value.filter(|_| is_plain));
    }

    fn visit_for_loop(&mut self, node: Node<'_>, source: &str) {
        let (Some(variable), Some(body)) =
            (node.child_by_field_name("variable"), node.child_by_field_name("body"))
        else {
            return self.visit_children(node, source);
        };
        let mut values = Vec::new();
        for word in fields(node, "value") {
            self.visit(word, source);
            values.extend(self.scope.expand(word, source));
        }
        values.extend(values.is_empty().then_some(None));
        for value in values {
            self.set_variable(&source[variable.byte_range()], value);
            self.visit(body, source);
        }
    }

    pub fn set_variable(&mut self, variable: &str, value: Word) {
        match value {
            Some(value) => self.scope.variables.insert(variable.to_owned(), value),
            None => self.scope.variables.remove(variable),
        };
    }
}

pub(super) fn fields<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::shell::testing::check;

    #[test]
    fn every_command_is_followed_and_text_is_not() {
        check(&[
            ("rm a.rs; rm b.rs", "remove a.rs; remove b.rs"),
            ("true && rm a.rs || rm b.rs", "remove a.rs; remove b.rs"),
            ("if true; then rm a.rs; else rm b.rs; fi", "remove a.rs; remove b.rs"),
            (r#"echo "$(rm a.rs)" <(rm b.rs)"#, "remove a.rs; remove b.rs"),
            ("echo 'rm a.rs' # rm b.rs", ""),
            ("cat <<END\nrm a.rs\nEND", ""),
            ("echo 'unclosed", "opaque"),
        ]);
    }

    #[test]
    fn output_that_is_redirected_writes_its_file() {
        check(&[
            ("echo > a.rs 2>> b.rs", "write a.rs; write b.rs"),
            ("echo &> a.rs; echo >| b.rs", "write a.rs; write b.rs"),
            ("cat < a.rs 2>&1 > /dev/null", ""),
            ("echo > >(cat)", ""),
            ("echo > $UNSET", "opaque"),
            ("rm 2> /dev/null a.rs", "remove a.rs"),
            ("cd src && echo > log", "write src/log"),
            ("{ cd src; echo; } > log", "write log"),
        ]);
    }

    #[test]
    fn a_subshell_keeps_its_folder_and_variables_to_itself() {
        check(&[
            ("(cd src; rm app.rs); rm a.rs", "remove src/app.rs; remove a.rs"),
            ("cd src | cat; rm a.rs", "remove a.rs"),
            ("cd src && ls 2>&1 | head; rm app.rs", "remove src/app.rs"),
            ("F=a.rs; (F=b.rs); rm $F", "remove a.rs"),
            ("F=a.rs; F=b.rs true; rm $F", "remove a.rs"),
        ]);
    }

    #[test]
    fn variables_loops_and_functions_are_followed_while_they_are_known() {
        check(&[
            ("F=a; export G=$F.rs; rm $G", "remove a.rs"),
            ("F=a.rs; F=$(date); rm $F", "opaque"),
            ("F=a; F+=.rs; rm $F", "opaque"),
            (r#"F=(a.rs b.rs); rm "${F[@]}""#, "remove a.rs; remove b.rs"),
            ("for f in *.rs; do rm $f; done", "remove a.rs; remove b.rs"),
            ("f=a.rs; for f; do rm $f; done", "opaque"),
            (r#"wipe() { rm "$1"; }"#, ""),
            (r#"wipe() { rm "$1"; }; wipe a.rs"#, "remove a.rs"),
            ("ls() { rm a.rs; }; ls", "remove a.rs"),
            ("again() { again; again; }; again", "opaque"),
        ]);
    }

    #[test]
    fn no_length_or_depth_hides_a_git_command() {
        let chain = format!("git add a.rs{}", " && true".repeat(3_000));
        let nested = format!("{}git status{}", "( ".repeat(300), " )".repeat(300));
        check(&[
            (&chain, "stage unstaged+new of a.rs"),
            (&nested, "discard staged+unstaged+new; opaque"),
            ("for f in a.rs b.rs; do git add $f; done", "stage unstaged+new of a.rs b.rs"),
        ]);
    }
}
