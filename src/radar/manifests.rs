//! What the radar reads from the files that say where a project's modules are.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::RepoPath;

pub const PACKAGE_JSON: &str = "package.json";
pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
pub const CARGO_TOML: &str = "Cargo.toml";
pub const GO_MOD: &str = "go.mod";

#[derive(Clone, Copy)]
pub enum ManifestKind {
    TsConfig,
    Package,
    PnpmWorkspace,
    Cargo,
    GoModule,
}

#[derive(Serialize, Deserialize)]
pub enum Manifest {
    TsConfig(TsConfig),
    Package(Box<PackageJson>),
    /// The patterns of its members' folders.
    PnpmWorkspace(Vec<String>),
    Cargo(CargoToml),
    /// Its import path.
    GoModule(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TsConfig {
    pub extends: Option<OneOrMany>,
    pub compiler_options: CompilerOptions,
    pub files: Option<Vec<String>>,
    pub include: Option<Vec<String>>,
    pub exclude: Option<Vec<String>>,
    pub references: Vec<ProjectReference>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompilerOptions {
    pub base_url: Option<String>,
    pub paths: Option<BTreeMap<String, Vec<String>>>,
    pub root_dir: Option<String>,
    pub out_dir: Option<String>,
    pub declaration_dir: Option<String>,
    pub composite: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct ProjectReference {
    pub path: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageJson {
    pub name: Option<String>,
    pub version: Option<String>,
    pub workspaces: Option<Workspaces>,
    pub exports: Option<EntryPoints>,
    pub imports: Option<EntryPoints>,
    pub main: Option<EntryPoints>,
    pub module: Option<EntryPoints>,
    pub types: Option<EntryPoints>,
    pub typings: Option<EntryPoints>,
    pub source: Option<EntryPoints>,
    pub scripts: BTreeMap<String, OneOrMany>,
    pub dependencies: BTreeMap<String, String>,
    pub dev_dependencies: BTreeMap<String, String>,
    pub peer_dependencies: BTreeMap<String, String>,
    pub optional_dependencies: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Workspaces {
    Patterns(Vec<String>),
    Yarn { packages: Vec<String> },
}

/// A value of `exports`, or of a field like it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum EntryPoints {
    File(String),
    Fallbacks(Vec<Self>),
    /// By subpath, or by condition.
    Keyed(BTreeMap<String, Self>),
    /// `null` or `false`.
    Hidden(Option<bool>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct CargoToml {
    pub package: Option<CargoPackage>,
    pub lib: CargoLibrary,
    pub workspace: Option<CargoDependencies>,
    pub target: BTreeMap<String, CargoDependencies>,
    #[serde(flatten)]
    pub own: CargoDependencies,
}

#[derive(Serialize, Deserialize)]
pub struct CargoPackage {
    pub name: String,
    /// The workspace's folder, where that is not simply above.
    pub workspace: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct CargoLibrary {
    pub name: Option<String>,
    pub path: Option<String>,
    #[serde(alias = "proc_macro")]
    pub proc_macro: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct CargoDependencies {
    pub dependencies: BTreeMap<String, CargoDependency>,
    pub dev_dependencies: BTreeMap<String, CargoDependency>,
    pub build_dependencies: BTreeMap<String, CargoDependency>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum CargoDependency {
    Version(String),
    Detailed {
        path: Option<String>,
        package: Option<String>,
        #[serde(default)]
        workspace: bool,
    },
}

impl ManifestKind {
    /// What the file is, if something leads to it. A tsconfig can extend a JSON file of any name.
    pub fn of(path: &RepoPath) -> Option<Self> {
        Some(match path.file_name() {
            PACKAGE_JSON => Self::Package,
            PNPM_WORKSPACE => Self::PnpmWorkspace,
            CARGO_TOML => Self::Cargo,
            GO_MOD => Self::GoModule,
            name if matches!(name.rsplit_once('.'), Some((_, "json" | "jsonc"))) => Self::TsConfig,
            _ => return None,
        })
    }

    /// `None` for one that is half-written.
    pub fn parse(self, text: &str) -> Option<Manifest> {
        Some(match self {
            Self::TsConfig => Manifest::TsConfig(json_with_comments(text)?),
            Self::Package => Manifest::Package(json_with_comments(text)?),
            Self::PnpmWorkspace => {
                let documents = yaml_rust2::YamlLoader::load_from_str(text).ok()?;
                let patterns = documents.first()?["packages"].as_vec()?.iter();
                Manifest::PnpmWorkspace(
                    patterns.filter_map(|it| it.as_str()).map(Into::into).collect(),
                )
            }
            Self::Cargo => Manifest::Cargo(toml_edit::de::from_str(text).ok()?),
            Self::GoModule => {
                let rest = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
                Manifest::GoModule(rest.split_whitespace().next()?.trim_matches('"').to_owned())
            }
        })
    }
}

impl Manifest {
    pub fn as_tsconfig(&self) -> Option<&TsConfig> {
        if let Self::TsConfig(config) = self { Some(config) } else { None }
    }

    pub fn as_package(&self) -> Option<&PackageJson> {
        if let Self::Package(package) = self { Some(package) } else { None }
    }

    pub fn as_cargo(&self) -> Option<&CargoToml> {
        if let Self::Cargo(cargo) = self { Some(cargo) } else { None }
    }

    /// The patterns of the members' folders, if this is the root of a JavaScript workspace.
    pub fn members(&self) -> Option<&[String]> {
        match self {
            Self::PnpmWorkspace(patterns) => Some(patterns),
            other => match other.as_package()?.workspaces.as_ref()? {
                Workspaces::Patterns(packages) | Workspaces::Yarn { packages } => Some(packages),
            },
        }
    }
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

impl PackageJson {
    /// The version or the place that it asks for of a dependency.
    pub fn requirement(&self, name: &str) -> Option<&str> {
        let lists = [
            &self.dependencies,
            &self.dev_dependencies,
            &self.optional_dependencies,
            &self.peer_dependencies,
        ];
        lists.into_iter().find_map(|list| list.get(name)).map(String::as_str)
    }
}

impl EntryPoints {
    /// Every file that it may mean, whatever the conditions.
    pub fn files(&self) -> Vec<&str> {
        match self {
            Self::File(file) => vec![file],
            Self::Fallbacks(list) => list.iter().flat_map(Self::files).collect(),
            Self::Keyed(map) => map.values().flat_map(Self::files).collect(),
            Self::Hidden(_) => Vec::new(),
        }
    }
}

impl CargoToml {
    /// Those of every kind, for every platform.
    pub fn dependencies(&self) -> impl Iterator<Item = (&String, &CargoDependency)> {
        std::iter::once(&self.own).chain(self.target.values()).flat_map(|tables| {
            let CargoDependencies { dependencies, dev_dependencies, build_dependencies } = tables;
            dependencies.iter().chain(dev_dependencies).chain(build_dependencies)
        })
    }
}

/// An empty file has no settings.
fn json_with_comments<T: DeserializeOwned + Default>(text: &str) -> Option<T> {
    let parsed = jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default());
    parsed.ok().map(Option::unwrap_or_default)
}
