//! Finds the library that a crate's name means, among the packages of the project.

use crate::git::RepoPath;
use crate::radar::languages::ProjectFiles;
use crate::radar::manifests::{CARGO_TOML, CargoDependency, CargoToml};

const USUAL_ROOT: &str = "src/lib.rs";

/// The root file of the package's library, whether or not it has one.
pub fn library_root(project: &dyn ProjectFiles, package: &RepoPath) -> Option<RepoPath> {
    let manifest = project.manifest(&package.join(CARGO_TOML));
    let path = manifest.as_ref().and_then(|it| it.as_cargo()?.lib.path.as_deref());
    package.follow(path.unwrap_or(USUAL_ROOT))
}

/// The root file of the library that the code of `package` knows by this name.
pub fn find(project: &dyn ProjectFiles, package: &RepoPath, name: &str) -> Option<RepoPath> {
    // Most paths start so, or with a dependency's key, and then no other manifest need be read.
    if name == "std" || name.starts_with(char::is_uppercase) {
        return None;
    }
    let manifest = project.manifest(&package.join(CARGO_TOML))?;
    let cargo = manifest.as_cargo()?;
    let is_named = |key: &str| key.split(['-', '_']).eq(name.split('_'));
    let has_key = cargo.dependencies().any(|(key, _)| is_named(key));
    let candidates = cargo.dependencies().filter(|(key, _)| !has_key || is_named(key));
    let mut found: Vec<RepoPath> = Vec::new();
    let dependencies = candidates.filter_map(|(key, dependency)| {
        let (folder, is_renamed) = locate(project, package, key, dependency)?;
        Some((folder, is_renamed.then_some(key)))
    });
    for (folder, alias) in dependencies.chain([(package.clone(), None)]) {
        let Some(manifest) = project.manifest(&folder.join(CARGO_TOML)) else { continue };
        // The names of a procedural macro are in its attributes.
        let Some(library) = manifest.as_cargo().filter(|it| !it.lib.proc_macro) else { continue };
        if alias.or(library_name(library)).is_some_and(|it| is_named(it)) {
            found.extend(library_root(project, &folder).filter(|root| project.has(root)));
        }
    }
    found.dedup();
    found.pop().filter(|_| found.is_empty())
}

fn library_name(cargo: &CargoToml) -> Option<&String> {
    cargo.lib.name.as_ref().or(cargo.package.as_ref().map(|package| &package.name))
}

/// The folder of a dependency that is given by its path, and whether its key renames it.
fn locate(
    project: &dyn ProjectFiles,
    folder: &RepoPath,
    key: &str,
    dependency: &CargoDependency,
) -> Option<(RepoPath, bool)> {
    let by_path = |folder: &RepoPath, dependency: &CargoDependency| match dependency {
        CargoDependency::Detailed { path: Some(path), package, .. } if !path.starts_with('/') => {
            Some((folder.follow(path)?, package.is_some()))
        }
        _ => None,
    };
    if !matches!(dependency, CargoDependency::Detailed { workspace: true, .. }) {
        return by_path(folder, dependency);
    }
    let root = workspace_root(project, folder)?;
    let manifest = project.manifest(&root.join(CARGO_TOML))?;
    by_path(&root, manifest.as_cargo()?.workspace.as_ref()?.dependencies.get(key)?)
}

fn workspace_root(project: &dyn ProjectFiles, package: &RepoPath) -> Option<RepoPath> {
    let path = package.join(CARGO_TOML);
    if let Some(named) = &project.manifest(&path)?.as_cargo()?.package.as_ref()?.workspace {
        return package.follow(named);
    }
    let is_root = |folder: &RepoPath| {
        let manifest = project.manifest(&folder.join(CARGO_TOML));
        manifest.is_some_and(|it| it.as_cargo().is_some_and(|it| it.workspace.is_some()))
    };
    path.folders_above().filter(is_root).last()
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_resolutions;

    #[test]
    fn a_path_is_followed_into_the_crates_that_the_package_depends_on() {
        let workspace = r#"
            [workspace.dependencies]
            shop-core = { path = "core", version = "1" }
            money = { path = "tax", package = "shop-tax" }
            serde = "1""#;
        let app = r#"
            package = { name = "app", version.workspace = true }
            [dependencies]
            shop-core.workspace = true
            money = { workspace = true, features = ["all"] }
            serde.workspace = true
            derive = { path = "../derive" }
            [target.'cfg(unix)'.dev-dependencies]
            shop-db = { path = "../db" }"#;
        let files = [
            ("Cargo.toml", workspace),
            ("app/Cargo.toml", app),
            ("app/src/main.rs", ""),
            ("app/src/own.rs", "use other::money;"),
            ("core/Cargo.toml", "package.name = 'shop-core'"),
            ("core/src/lib.rs", ""),
            ("core/src/api.rs", ""),
            ("tax/Cargo.toml", "package.name = 'shop-tax'"),
            ("tax/src/lib.rs", ""),
            ("db/Cargo.toml", "package.name = 'shop-db'\nlib = { name = 'store', path = 'db.rs' }"),
            ("db/db.rs", ""),
            ("db/pool.rs", ""),
            ("derive/Cargo.toml", "package.name = 'derive'\nlib.proc-macro = true"),
            ("derive/src/lib.rs", ""),
            ("serde/Cargo.toml", "package.name = 'serde'"),
            ("serde/src/lib.rs", ""),
        ];
        let main = "app/src/main.rs";
        check_resolutions(
            &files,
            &[
                (main, &["shop_core", "api", "get"], "get in core/src/api.rs"),
                (main, &["", "shop_core", "get"], "get in core/src/lib.rs"),
                (main, &["money", "rate"], "rate in tax/src/lib.rs"),
                (main, &["store", "pool", "open"], "open in db/pool.rs"),
                ("db/pool.rs", &["crate", "open"], "open in db/db.rs"),
                ("db/tests/it.rs", &["crate", "open"], ""),
                (main, &["shop_tax", "rate"], ""),
                (main, &["shop_db", "open"], ""),
                (main, &["serde", "Serialize"], ""),
                (main, &["derive", "Model"], ""),
                ("app/src/own.rs", &["money", "rate"], ""),
                ("core/src/api.rs", &["money", "rate"], ""),
            ],
        );
    }
}
