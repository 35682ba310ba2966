//! A worktree that runs at once: dependencies, `.env` files and hooks, with no settings.

use crate::fixture::{Crew, HUDDLE, Project, Screen, assert_mentions, files_under};

/// A workspace as pnpm lays it out, with a launcher that names the checkout.
fn workspace() -> Project {
    let project = Project::new();
    project.commit_files(&[
        (".gitignore", "node_modules/\n.env\n"),
        ("lib/index.js", "one\n"),
        ("app/package.json", "{}\n"),
        ("pnpm-lock.yaml", "1\n"),
    ]);
    project.sh(
        &project.root,
        r#"mkdir -p node_modules/.bin node_modules/.pnpm/pad node_modules/.cache app/node_modules/@shop
           echo pad > node_modules/.pnpm/pad/index.js; echo 1 > node_modules/.modules.yaml
           touch node_modules/.cache/build; echo KEY=1 > app/.env
           printf '#!/bin/sh\necho "%s/lib %s-other"\n' "$PWD" "$PWD" > node_modules/.bin/where
           chmod +x node_modules/.bin/where
           ln -s ../../node_modules/.pnpm/pad app/node_modules/pad
           ln -s ../../../lib app/node_modules/@shop/lib"#,
    );
    project
}

/// Hooks as husky 9 installs them.
fn add_husky(project: &Project, hook: &str) {
    project.commit_files(&[(".husky/pre-commit", hook)]);
    project.write(".husky/_/.gitignore", "*");
    project.write(".husky/_/h", "PATH=node_modules/.bin:$PATH sh -e .husky/pre-commit\n");
    project.write(".husky/_/pre-commit", "#!/bin/sh\n. \"$(dirname \"$0\")/h\"\n");
    project.set_mode(".husky/_/pre-commit", 0o755);
    project.git(&["config", "core.hooksPath", ".husky/_"]);
}

#[test]
fn with_no_terminal_it_says_what_is_lacking_and_a_yes_is_remembered() {
    let project = workspace();
    let unasked = project.huddle(&["attach", "codex", "--no-launch"]);
    assert_mentions(&unasked.stderr, &["lacks", "app/node_modules", "app/.env", "codex-a --yes"]);
    project.attach_with(&["--name", "codex-a"]).sh("test ! -e node_modules -a ! -e app/.env");

    for worktree in [project.attach("codex-a"), project.attach_with(&[])] {
        worktree.write("lib/index.js", "two\n");
        let found = worktree.sh("cd app; cat .env node_modules/pad/* node_modules/@shop/lib/*");
        assert_eq!(found, "KEY=1\npad\ntwo\n");
        let paths = format!("{}/lib {}-other\n", worktree.root.display(), project.root.display());
        assert_eq!(worktree.sh("test ! -e node_modules/.cache; node_modules/.bin/where"), paths);
        assert_eq!(worktree.git(&["status", "--porcelain"]), " M lib/index.js\n");
    }
    assert_eq!(project.status(), "");
}

#[test]
fn a_no_is_remembered_too_and_the_hooks_still_run() {
    let project = workspace();
    add_husky(&project, "where\n");
    let mut attach = project.command(HUDDLE);
    let mut screen = Screen::open(attach.args(["attach", "codex", "--no-launch"]));
    screen.shows("link    app/node_modules").shows("copy    app/.env").shows("[Y/n]").press("n\r");
    assert_eq!(screen.shows("borrow = false").exit_code(), 0);

    let second = project.huddle(&["attach", "codex", "--no-launch", "--name", "b"]);
    assert!(!second.stderr.contains("lacks"));
    project.attach("b").write("a.rs", "two\n").sh("test ! -e node_modules -a ! -e app/.env");
    let refused = project.huddle(&["land", "b", "--yes", "--no-verify"]).refused();
    assert_mentions(&refused, &["where", "not found", "`link`", "`setup`"]);
}

#[test]
fn a_runs_worktrees_get_the_dependencies_without_a_question() {
    let project = workspace();
    let crew =
        Crew::new(&project, "build() { cat app/.env app/node_modules/pad/* | tr -d 1 >a.rs; }");
    crew.run(&["join", "Count on", "--agents", "claude"]).ok();
    assert_eq!(project.read("a.rs"), "KEY=\npad\n");
}

#[test]
fn a_secret_is_not_copied_to_a_branch_that_would_commit_it() {
    let project = workspace();
    project.attach("lax").commit(".gitignore", "");
    let worktree = project.attach_with(&["--base", "huddle/lax"]);
    assert_eq!(worktree.sh("test -d node_modules -a ! -e app/.env; git status -s"), "");
}

#[test]
fn settings_written_by_hand_win() {
    let project = workspace();
    project.write("huddle.toml", "link = ['app/node_modules', 'data']");
    project.write(".worktreeinclude", "# nothing\n");
    project.write("data/.gitignore", "*");
    let worktree = project.attach_with(&[]);
    worktree
        .sh("test -d app/node_modules -a ! -e node_modules -a ! -e app/.env; touch data/shared");
    assert!(project.path("data/shared").exists());

    project.write("huddle.toml", "setup = 'echo npm ci'");
    project.attach("installs").sh("test ! -e node_modules");
}

#[test]
fn an_install_in_a_worktree_leaves_the_main_checkouts_dependencies_whole() {
    let project = workspace();
    project.write("huddle.toml", "link = ['node_modules']");
    let before = files_under(&project.path("node_modules"));
    let install = "echo 2 > node_modules/.modules.yaml; echo 2 > node_modules/.bin/where
                   rm node_modules/.pnpm/pad/index.js; rm -r node_modules/.pnpm/*";
    let worktree = project.attach("api");
    worktree.sh(install);
    // As an earlier version left it.
    worktree.sh(&format!("rm -r node_modules; ln -s {}/node_modules .", project.root.display()));
    project.attach("api").sh(install);
    assert_eq!(files_under(&project.path("node_modules")), before);
}

#[test]
fn a_landing_is_tested_with_the_newest_dependencies_or_with_its_own() {
    let project = workspace();
    let worktree = project.attach_with(&[]);
    let land = |verify: &str| project.huddle(&["land", "--verify", verify]);
    worktree.commit("lib/index.js", "two\n");
    land("cd app; grep two node_modules/@shop/lib/* && cat .env node_modules/pad/*").ok();

    worktree.commit("lib/index.js", "three\n");
    assert_mentions(&land("node_modules/.bin/new").refused(), &["`link`", "`setup`"]);
    assert!(!land("false").refused().contains("`link`"));
    project.write("node_modules/new/index.js", "");
    land("cat node_modules/new/index.js").ok();

    worktree.write("node_modules/own/index.js", "").commit("pnpm-lock.yaml", "2\n");
    land("cat node_modules/own/index.js").ok();
    project.huddle(&["detach", "codex-a"]).ok();
}

#[test]
fn an_editable_install_runs_the_worktrees_code_even_under_a_path_with_a_space() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "env/\n__pycache__/\n"), ("src/shop.py", "RATE = 1\n")]);
    project.sh(
        &project.root,
        r#"python3 -m venv --without-pip env
           echo "$PWD/src" > "$(echo env/lib/*/site-packages)/__editable__.shop.pth"
           printf '#!%s/env/bin/python\nimport shop\nprint(shop.RATE)\n' "$PWD" > env/bin/rate
           chmod +x env/bin/rate"#,
    );
    let printed = project.sh(
        &project.root,
        r#". env/bin/activate; export HUDDLE_HOME="$HOME/Application Support"
           huddle attach codex --no-launch --yes --name api >&2
           cd "$HUDDLE_HOME"/worktrees/*/api; echo 'RATE = 22' > src/shop.py
           rate; (. env/bin/activate; rate)
           huddle land --yes --verify 'test $(rate) = 22' >&2; huddle detach api >&2"#,
    );
    assert_eq!(printed, "1\n22\n");
}

#[test]
fn a_hook_that_fails_in_the_main_checkout_fails_in_a_worktree() {
    let project = Project::new();
    add_husky(&project, "echo badly formatted; exit 1\n");
    let attach = project.huddle(&["attach", "codex", "--no-launch"]);
    assert_mentions(&attach.stdout, &["hooks   .husky/_"]);
    let worktree = project.attach_with(&["--name", "codex-a"]);
    worktree.write("a.rs", "two\n").sh("! git commit -qam two; rm -r .husky/_");
    let refused = project.huddle(&["land", "--yes", "--no-verify"]).refused();
    assert_mentions(&refused, &["badly formatted"]);
    worktree.git(&["restore", "."]);
    project.huddle(&["detach", "codex-a"]).ok();
}

#[test]
fn a_tracked_hook_gets_the_ignored_scripts_that_it_reads() {
    let project = Project::new();
    let hook = "#!/bin/sh\n. \"$(dirname \"$0\")/_/husky.sh\"\n[ ! -e gen/lint ] || sh gen/lint\n";
    project.write("hooks/pre-commit", hook);
    project.set_mode("hooks/pre-commit", 0o755);
    project.commit_files(&[(".gitignore", "gen/\n_/\nout/\n"), ("hooks/pre-commit", hook)]);
    project.sh(
        &project.root,
        "mkdir gen out hooks/_; touch hooks/_/husky.sh out/big; git config core.hooksPath hooks
         echo '. ./gen/rules' > gen/lint; echo 'touch linted' > gen/rules",
    );
    project.attach_with(&[]).commit("a.rs", "two\n").sh("test -e linted -a ! -e out");
}

#[test]
fn hooks_that_cannot_be_brought_or_that_fail_at_checkout_get_a_warning() {
    let project = Project::new();
    project.write(".git/hooks/post-checkout", "#!/bin/sh\necho \"no luck $3\"; exit 1\n");
    project.set_mode(".git/hooks/post-checkout", 0o755);
    let attach = || project.huddle(&["attach", "codex", "--no-launch"]);
    let warned = attach();
    assert_mentions(&warned.stderr, &["post-checkout hook failed", "no luck 1"]);
    warned.ok();

    project.write("../hooks/pre-commit", "");
    project.git(&["config", "core.hooksPath", "../hooks"]);
    assert_mentions(&attach().stderr, &["git will run no hooks", "absolute path"]);
}

#[test]
fn leftovers_are_committed_with_the_worktrees_tools_and_what_a_hook_reformats_leaves_it_clean() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", ".venv/\n")]);
    project.write(".venv/pyvenv.cfg", "");
    let tidy = "mkdir -p .tidy/1; echo '*' > .tidy/.gitignore; touch .tidy/CACHEDIR.TAG; date > .tidy/1/seen
                echo tidy > new.py; git add new.py";
    for (file, script) in [(".venv/bin/tidy", tidy), (".git/hooks/pre-commit", "tidy")] {
        project.write(file, format!("#!/bin/sh\n{script}\n"));
        project.set_mode(file, 0o755);
    }
    let worktree = project.attach("api");
    worktree.write("new.py", "messy\n");

    project.huddle(&["land", "--yes", "--no-verify"]).ok();
    assert_eq!(
        (project.read("new.py"), worktree.git(&["status", "-s"])),
        ("tidy\n".into(), String::new())
    );
    project.huddle(&["detach", "api"]).ok();
}

#[test]
fn landing_a_lock_file_says_to_install_in_the_main_checkout() {
    let project = workspace();
    let worktree = project.attach("api");
    for (file, is_said) in [("a.rs", false), ("pnpm-lock.yaml", true)] {
        worktree.commit(file, "2\n");
        let landing = project.huddle(&["land", "--no-verify"]);
        assert_eq!(
            landing.stderr.contains("changes the project's dependencies"),
            is_said,
            "{file}"
        );
    }
}

#[test]
fn a_worktree_made_by_hand_is_told_what_it_lacks_and_the_command_brings_it() {
    let project = workspace();
    project.huddle(&["connect", "claude", "--yes"]).ok();
    let worktree = project.add_worktree(&["../hand"]);
    assert_mentions(&project.huddle(&["status"]).ok(), &["hand lacks node_modules"]);
    let session = project.unstarted("claude", &worktree.root);
    let briefing = session.hook("SessionStart", serde_json::json!({"source": "startup"})).text;
    assert_mentions(&briefing, &["`huddle attach claude --name hand --no-launch`"]);

    project.huddle(&["attach", "claude", "--name", "hand", "--no-launch", "--yes"]).ok();
    assert!(!project.huddle(&["status"]).ok().contains("lacks"));
}
