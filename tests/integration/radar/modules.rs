//! Names that are imported through aliases, workspace packages and other crates.

use super::{GONE, found};

const FORMAT: &str = "export function formatDate() {}\nexport function pad() {}\n";
const ONLY_PAD: &str = "export function pad() {}\n";

#[test]
fn a_removed_name_is_found_through_an_alias_however_the_config_is_saved() {
    let plain = r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}"#;
    let saved = "\u{feff}{\r\n  // aliases\r\n  \"compilerOptions\": {\r\n    /* all */ \"baseUrl\": \".\",\r\n    \"paths\": {\"@/*\": [\"src/*\",],},\r\n  },\r\n}\r\n";
    let vite = r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#;
    let app = r#"{"extends": "./tsconfig.base", "include": ["src"]}"#;
    let configs: [&[_]; 4] = [
        &[("tsconfig.json", plain)],
        &[("tsconfig.json", saved)],
        &[("jsconfig.json", saved)],
        &[("tsconfig.json", vite), ("tsconfig.app.json", app), ("tsconfig.base.json", saved)],
    ];
    let user = [("src/pages/home.tsx", "import { formatDate } from '@/utils/format';\n")];
    for config in configs {
        let base = [config, &[("src/utils/format.ts", FORMAT)]].concat();
        assert_eq!(
            found(&base, &user, &[("src/utils/format.ts", ONLY_PAD)]),
            "one uses `formatDate` at src/pages/home.tsx:1, but other has removed it from src/utils/format.ts.",
            "{config:?}"
        );
    }
}

#[test]
fn an_alias_is_read_from_the_merged_config() {
    let config =
        |folder| format!(r#"{{"compilerOptions": {{"paths": {{"@/*": ["./{folder}/*"]}}}}}}"#);
    let base = [("tsconfig.json", &*config("src")), ("src/format.ts", FORMAT)];
    let user = [("app.ts", "import { formatDate } from '@/format';\n")];
    let moved = |config, text| {
        found(
            &base,
            &user,
            &[("tsconfig.json", config), ("src/format.ts", GONE), ("lib/format.ts", text)],
        )
    };
    let lib = config("lib");
    assert_eq!(moved(&lib, FORMAT), "");
    assert_eq!(moved(r#"{"compilerOptions": {"#, FORMAT), "");
    assert!(moved(&lib, ONLY_PAD).contains("`formatDate` at app.ts:1"));
}

#[test]
fn a_removed_name_is_found_through_a_workspace_package_that_is_not_built() {
    let base = [
        ("pnpm-workspace.yaml", "\u{feff}packages:\r\n  - 'packages/*' # all\r\n  - apps/*\r\n"),
        ("apps/web/package.json", r#"{"dependencies": {"@shop/text": "workspace:^"}}"#),
        (
            "packages/text/package.json",
            "\u{feff}{\"name\": \"@shop/text\", \"exports\": {\"./*\": {\"types\": \"./dist/*.d.ts\", \"import\": \"./dist/*.js\"}}}",
        ),
        (
            "packages/text/tsconfig.json",
            r#"{"compilerOptions": {"rootDir": "src", "outDir": "dist"}}"#,
        ),
        ("packages/text/src/format.ts", FORMAT),
    ];
    let user = [("apps/web/main.ts", "import { formatDate } from '@shop/text/format';\n")];
    insta::assert_snapshot!(found(&base, &user, &[("packages/text/src/format.ts", ONLY_PAD)]), @"one uses `formatDate` at apps/web/main.ts:1, but other has removed it from packages/text/src/format.ts.");
}

#[test]
fn a_removed_name_is_found_in_another_crate_of_the_workspace() {
    let base = [
        (
            "Cargo.toml",
            "\u{feff}[workspace.dependencies]\r\ntext = { path = \"text\", package = \"shop-text\" } # ours\r\n",
        ),
        ("app/Cargo.toml", "[package]\nname = \"app\"\n[dependencies]\ntext.workspace = true\n"),
        ("text/Cargo.toml", "[package]\nname = \"shop-text\"\n"),
        ("text/src/lib.rs", "mod format;\npub use format::*;\n"),
        ("text/src/format.rs", "pub fn format_date() {}\n"),
    ];
    let user = [("app/src/main.rs", "fn main() { text::format_date(); }\n")];
    insta::assert_snapshot!(found(&base, &user, &[("text/src/format.rs", "pub fn format_day() {}\n")]), @"one uses `format_date` at app/src/main.rs:1, but other has replaced it with `format_day` in text/src/format.rs.");
}
