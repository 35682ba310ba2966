//! Finds the files that a specifier means: by its path, an alias, or a package of the workspace.

use super::files::{is_typescript_source, module_at, output_stem};
use super::tsconfig::TsProject;
use super::workspace;
use crate::git::RepoPath;
use crate::radar::languages::{ProjectFiles, nearest_with};
use crate::radar::manifests::{EntryPoints, OneOrMany, PACKAGE_JSON, PackageJson};

/// Node's own modules, which come before a file of the same name under a `baseUrl`.
const BUILT_IN: &str = "assert async_hooks buffer child_process cluster console constants crypto \
    dgram diagnostics_channel dns domain events fs http http2 https inspector module net os path \
    perf_hooks process punycode querystring readline repl stream string_decoder timers tls tty url \
    util v8 vm wasi worker_threads zlib";
/// The configs by which a package may be built, the likeliest first.
const BUILD_CONFIGS: [&str; 3] = ["tsconfig.build.json", "tsconfig.lib.json", "tsconfig.json"];
/// These name each output for its entry point.
const BUNDLERS: [&str; 3] = ["tsup", "tsup-node", "tsdown"];

struct Package<'a> {
    project: &'a dyn ProjectFiles,
    folder: &'a RepoPath,
    manifest: &'a PackageJson,
}

pub fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// There are several where it depends on who is importing, as with `browser` and `node`.
pub fn find(project: &dyn ProjectFiles, from: &RepoPath, specifier: &str) -> Option<Vec<RepoPath>> {
    if is_relative(specifier) {
        return at_path(project, &from.parent().follow(specifier)?);
    }
    // A query, as in `?raw`, has a bundler make another module of the file.
    if specifier.contains('?') || BUILT_IN.split(' ').any(|name| name == specifier) {
        return None;
    }
    let aliased = TsProject::of(project, from).ok()?.candidates(specifier);
    aliased.iter().find_map(|path| at_path(project, path)).or_else(|| {
        let (folder, subpath) = if specifier.starts_with('#') {
            (nearest_with(project, from, PACKAGE_JSON)?, specifier.to_owned())
        } else {
            workspace::locate(project, from, specifier)?
        };
        in_package(project, &folder, &subpath)
    })
}

fn at_path(project: &dyn ProjectFiles, path: &RepoPath) -> Option<Vec<RepoPath>> {
    let module = module_at(project, path);
    let is_beside = module.iter().flatten().any(|file| file.parent() != *path);
    if is_beside || !project.has(&path.join(PACKAGE_JSON)) {
        return module;
    }
    in_package(project, path, ".")
}

fn in_package(
    project: &dyn ProjectFiles,
    folder: &RepoPath,
    subpath: &str,
) -> Option<Vec<RepoPath>> {
    let manifest = project.manifest(&folder.join(PACKAGE_JSON))?;
    Package { project, folder, manifest: manifest.as_package()? }.module(subpath)
}

impl Package<'_> {
    fn module(&self, subpath: &str) -> Option<Vec<RepoPath>> {
        let found: Vec<_> = self.targets(subpath).iter().map(|it| self.files_for(it)).collect();
        let mut files: Vec<RepoPath> = found.iter().flatten().flatten().cloned().collect();
        files.sort();
        files.dedup();
        // What is not there is then built from that TypeScript. Otherwise it may hold anything.
        let is_whole = found.iter().all(Option::is_some) || files.iter().any(is_typescript_source);
        (is_whole && !files.is_empty()).then_some(files)
    }

    fn targets(&self, subpath: &str) -> Vec<String> {
        let PackageJson { exports, imports, main, module, types, typings, source, .. } =
            self.manifest;
        let files = |fields: &[&Option<EntryPoints>]| -> Vec<String> {
            fields.iter().copied().flatten().flat_map(EntryPoints::files).map(Into::into).collect()
        };
        let mut targets = match (subpath, exports) {
            _ if subpath.starts_with('#') => {
                imports.iter().flat_map(|it| workspace::targets(it, subpath)).collect()
            }
            (_, Some(exports)) => workspace::targets(exports, subpath),
            (".", None) if main.is_some() || module.is_some() => {
                files(&[main, module, types, typings])
            }
            (".", None) => [vec!["index".to_owned()], files(&[types, typings])].concat(),
            (_, None) => vec![subpath.to_owned()],
        };
        if subpath == "." && matches!(source, Some(EntryPoints::File(_))) {
            targets.extend(files(&[source]));
        }
        targets
    }

    /// The files at a target, or where it has not been built, the source that it is sure to have.
    fn files_for(&self, target: &str) -> Option<Vec<RepoPath>> {
        let path = self.folder.follow(target)?;
        module_at(self.project, &path).or_else(|| {
            let output = RepoPath::from_git(output_stem(path.as_str()));
            let source = self.bundled_from(&output).or_else(|| self.compiled_from(&output))?;
            module_at(self.project, &source)
        })
    }

    fn compiled_from(&self, output: &RepoPath) -> Option<RepoPath> {
        let paths = BUILD_CONFIGS.map(|name| self.folder.join(name));
        let mut configs = paths.iter().filter_map(|path| TsProject::read(self.project, path).ok());
        configs.find_map(|config| config.source_of(output))
    }

    /// `dist/index` is made by `tsup src/index.ts`.
    fn bundled_from(&self, output: &RepoPath) -> Option<RepoPath> {
        let script = self.manifest.scripts.get("build").map(OneOrMany::as_slice)?.first()?;
        let mut words = script.split_whitespace();
        words.find(|word| BUNDLERS.contains(word))?;
        let entries = words.map_while(|word| self.folder.follow(word).filter(is_typescript_source));
        let mut named = entries.filter(|entry| {
            entry.file_name().rsplit_once('.').is_some_and(|(stem, _)| stem == output.file_name())
        });
        let is_at_top = output.parent().parent() == *self.folder;
        named.next().filter(|_| is_at_top && named.next().is_none())
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::{Files, check_resolutions};

    /// Rows of a file, a specifier in it, and the files that it leads to.
    #[track_caller]
    fn check(files: Files<'_>, rows: &[(&str, &str, &str)]) {
        for (from, specifier, found) in rows {
            let expected = if found.is_empty() { String::new() } else { format!("x in {found}") };
            check_resolutions(files, &[(from, &[specifier, "x"], &expected)]);
        }
    }

    #[test]
    fn a_relative_specifier_is_completed() {
        let files = [
            ("src/api.ts", ""),
            ("src/ui/index.jsx", ""),
            ("src/ui/list.js", ""),
            ("src/ui/list.d.ts", ""),
            ("src/types.d.ts", ""),
        ];
        check(
            &files,
            &[
                ("src/main.ts", "./api", "src/api.ts"),
                ("src/main.ts", "./api.js", "src/api.ts"),
                ("src/main.ts", "./ui", "src/ui/index.jsx"),
                ("src/main.ts", "./ui/list", "src/ui/list.js src/ui/list.d.ts"),
                ("src/main.ts", "./types", "src/types.d.ts"),
                ("src/ui/list.js", "../api", "src/api.ts"),
                ("src/main.ts", "./missing", ""),
                ("src/main.ts", "api", ""),
            ],
        );
    }

    #[test]
    fn the_longest_alias_wins_and_its_targets_are_tried_in_order() {
        let config = r#"{ // aliases
            "compilerOptions": { "baseUrl": "src", "paths": {
                "@/*": ["*", "../generated/*"], "@/ui/*": ["../design/*"], "api": ["./v2/api.ts"],
            }, },
        }"#;
        let files = [
            ("tsconfig.json", config),
            ("src/a.ts", ""),
            ("src/api.ts", ""),
            ("src/util.ts", ""),
            ("src/v2/api.ts", ""),
            ("src/ui/b.ts", ""),
            ("design/b.ts", ""),
            ("generated/a.ts", ""),
            ("generated/c.ts", ""),
        ];
        check(
            &files,
            &[
                ("src/m.ts", "@/a", "src/a.ts"),
                ("src/m.ts", "@/c", "generated/c.ts"),
                ("src/m.ts", "@/ui/b", "design/b.ts"),
                ("src/m.ts", "api", "src/v2/api.ts"),
                ("src/m.ts", "ui/b", "src/ui/b.ts"),
                ("src/m.ts", "util", ""),
                ("src/m.ts", "@/a?raw", ""),
            ],
        );
    }

    #[test]
    fn the_nearest_config_counts_with_all_that_it_extends() {
        let files = [
            ("package.json", r#"{"workspaces": ["tools/*"]}"#),
            ("base.json", r#"{"compilerOptions": {"paths": {"@/*": ["./shared/*"]}}}"#),
            ("tools/ts/package.json", r#"{"name": "@co/ts"}"#),
            (
                "tools/ts/app.json",
                r#"{"compilerOptions": {"paths": {"@/*": ["${configDir}/src/*"]}}}"#,
            ),
            ("one/tsconfig.json", r#"{"extends": ["@tsconfig/node22", "../base"]}"#),
            ("two/tsconfig.json", r#"{"extends": ["../base.json", "@co/ts/app.json"]}"#),
            ("two/old/jsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["./*"]}}}"#),
            ("two/broken/tsconfig.json", r#"{"compilerOptions": {"#),
            ("two/circle/tsconfig.json", r#"{"extends": "./tsconfig.json"}"#),
            ("two/empty/tsconfig.json", ""),
            ("shared/a.ts", ""),
            ("two/src/a.ts", ""),
            ("two/old/a.js", ""),
        ];
        check(
            &files,
            &[
                ("one/m.ts", "@/a", "shared/a.ts"),
                ("two/src/m.ts", "@/a", "two/src/a.ts"),
                ("two/old/m.js", "@/a", "two/old/a.js"),
                ("two/broken/m.ts", "@/a", ""),
                ("two/circle/m.ts", "@/a", ""),
                ("two/empty/m.ts", "@/a", ""),
                ("m.ts", "@/a", ""),
            ],
        );
    }

    #[test]
    fn a_reference_that_includes_the_file_governs_it() {
        let root = r#"{"files": [], "references": [{"path": "./tsconfig.node.json"},
            {"path": "./gone"}, {"path": "./tsconfig.app.json"}]}"#;
        let app = r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"]}},
            "include": ["src/**/*.ts"], "exclude": ["src/**/__tests__/*"]}"#;
        let node = r#"{"compilerOptions": {"paths": {"@/*": ["./build/*"]}},
            "include": ["vite.config.*"]}"#;
        let files = [
            ("tsconfig.json", root),
            ("tsconfig.app.json", app),
            ("tsconfig.node.json", node),
            ("src/a.ts", ""),
            ("build/a.ts", ""),
        ];
        check(
            &files,
            &[
                ("src/ui/m.ts", "@/a", "src/a.ts"),
                ("vite.config.ts", "@/a", "build/a.ts"),
                ("src/__tests__/m.ts", "@/a", ""),
            ],
        );
    }

    #[test]
    fn a_workspace_package_is_entered_as_its_manifest_says() {
        let exports = r##"{"name": "@co/ui", "imports": {"#lib/*": "./src/*.ts"}, "exports": {
            ".": {"types": "./src/index.ts", "default": "./dist/index.js"},
            "./parts/*": "./src/*.ts", "./parts/secret": null,
            "./io": {"browser": "./src/web.ts", "node": "./src/node.ts"}}}"##;
        let app = r#"{"dependencies": {"@co/ui": "workspace:*", "look": "workspace:@co/ui@*",
            "released": "^1.0.0", "near": "link:../libs/plain"}}"#;
        let files = [
            ("pnpm-workspace.yaml", "# all\r\npackages:\r\n  - 'libs/**'\r\n  - '!**/test/**'\r\n"),
            ("app/package.json", app),
            ("libs/ui/package.json", exports),
            ("libs/ui/src/index.ts", ""),
            ("libs/ui/src/web.ts", ""),
            ("libs/ui/src/node.ts", ""),
            ("libs/ui/src/secret.ts", ""),
            ("libs/ui/test/copy/package.json", r#"{"name": "@co/ui"}"#),
            ("libs/plain/package.json", r#"{"name": "plain", "main": "lib/main"}"#),
            ("libs/plain/lib/main.js", ""),
            ("libs/released/package.json", r#"{"name": "released", "version": "1.0.0"}"#),
            ("libs/released/index.js", ""),
        ];
        check(
            &files,
            &[
                ("app/m.ts", "@co/ui", "libs/ui/src/index.ts"),
                ("app/m.ts", "look", "libs/ui/src/index.ts"),
                ("app/m.ts", "@co/ui/parts/web", "libs/ui/src/web.ts"),
                ("app/m.ts", "@co/ui/io", "libs/ui/src/node.ts libs/ui/src/web.ts"),
                ("app/m.ts", "@co/ui/parts/secret", ""),
                ("app/m.ts", "@co/ui/src/web", ""),
                ("app/m.ts", "plain", "libs/plain/lib/main.js"),
                ("app/m.ts", "near/lib/main", "libs/plain/lib/main.js"),
                ("app/m.ts", "released", ""),
                ("libs/ui/src/m.ts", "#lib/web", "libs/ui/src/web.ts"),
            ],
        );
    }

    #[test]
    fn npm_links_a_member_whose_version_is_in_the_range() {
        for (range, found) in [
            ("*", "libs/a/index.js"),
            ("^1.0.0", "libs/a/index.js"),
            ("1.2.0", "libs/a/index.js"),
            ("~1.1.0", ""),
            ("^2.0.0", ""),
            ("npm:other@1", ""),
        ] {
            let app = format!(r#"{{"dependencies": {{"a": "{range}"}}}}"#);
            let files = [
                ("package.json", r#"{"workspaces": {"packages": ["./libs/*/"]}}"#),
                ("app/package.json", &app),
                ("libs/a/package.json", r#"{"name": "a", "version": "1.2.0"}"#),
                ("libs/a/index.js", ""),
            ];
            check(&files, &[("app/m.js", "a", found)]);
        }
    }

    #[test]
    fn an_unbuilt_output_leads_to_its_source_only_when_that_is_sure() {
        let source = "a/src/index.ts";
        for (fields, config, found) in [
            ("", r#"{"compilerOptions": {"outDir": "dist", "rootDir": "src"}}"#, source),
            ("", r#"{"compilerOptions": {"outDir": "dist"}, "include": ["src/**/*"]}"#, source),
            (r#""source": "src/index.ts","#, "{}", source),
            (r#""scripts": {"build": "tsup src/index.ts --dts"},"#, "{}", source),
            ("", r#"{"compilerOptions": {"outDir": "dist"}, "include": ["src", "test"]}"#, ""),
            ("", r#"{"compilerOptions": {"outDir": "temp", "rootDir": "src"}}"#, ""),
            (r#""scripts": {"build": "rollup -c"},"#, "{}", ""),
        ] {
            let package = format!(
                r#"{{{fields} "name": "a", "main": "dist/index.js", "types": "dist/index.d.ts"}}"#
            );
            let files = [
                ("pnpm-workspace.yaml", "packages: [a]"),
                ("a/package.json", &package),
                ("a/tsconfig.json", config),
                (source, ""),
            ];
            check(&files, &[("m.ts", "a", found)]);
        }
    }
}
