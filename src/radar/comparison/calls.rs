//! Finds calls that one side has added or changed, and that do not fit the number of parameters
//! that the other has given their function.

use std::collections::HashMap;

use super::lookup::{self, Outcome};
use super::{ChangedFile, Comparison, Fault, Mismatch};
use crate::git::RepoPath;
use crate::radar::outline::{Call, Callee};

impl Comparison<'_> {
    pub(super) fn unfit_calls(&self, file: ChangedFile<'_>) -> Vec<Mismatch> {
        let mut old = HashMap::<u64, usize>::new();
        for call in &file.old.counted_calls {
            *old.entry(call.text).or_default() += 1;
        }
        let mut is_new = |call: &Call| {
            let left = old.entry(call.text).or_default();
            std::mem::replace(left, left.saturating_sub(1)) == 0
        };
        let merged: HashMap<_, _> =
            file.merged.counted_calls.iter().map(|it| (it.text, it)).collect();
        let new = file.own.counted_calls.iter().filter(|call| is_new(call));
        new.filter_map(|own| self.check_call(file.path, own, &merged.get(&own.text)?.callee))
            .collect()
    }

    /// The provider may have changed where the name is imported from, to `merged_callee`.
    fn check_call(&self, file: &RepoPath, call: &Call, merged_callee: &Callee) -> Option<Mismatch> {
        let (function, taken) = lookup::function(self.merged, file, merged_callee)?;
        let is_providers_doing = || {
            self.changed_by_provider.contains(&function.module)
                && function.parameters(self.providers_tip) == Some(taken)
                && function.parameters(self.before) != Some(taken)
        };
        if taken.allows(call.arguments) || !is_providers_doing() {
            return None;
        }
        // A call that did not fit the function as the user knew it is the user's own business.
        let known = if self.shares_checkout { self.before } else { self.users_tip };
        let was = lookup::function(known, file, &call.callee).map(|(_, parameters)| parameters);
        let is_new_function = match (was.or_else(|| function.parameters(known)), &call.callee) {
            (Some(was), _) if was.allows(call.arguments) => false,
            (None, Callee::Elsewhere(reference))
                if lookup::follow(known, file, reference).outcome != Outcome::Found =>
            {
                true
            }
            _ => return None,
        };
        Some(Mismatch {
            file: file.clone(),
            line: call.line,
            name: call.name.clone(),
            module: function.module,
            fault: Fault::WrongCount { given: call.arguments, taken, is_new_function },
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::radar::testing::check_comparisons as check;

    #[test]
    fn a_new_call_that_no_longer_fits_is_found() {
        let base = [
            ("api.ts", "export function get(a) {}"),
            ("index.ts", "import { get } from './api'; export { get as load };"),
            ("old.ts", "import { get } from './api';\nget(1);"),
        ];
        let calls = ("ui.ts", "import { get } from './api';\nget(1);");
        let by_index = ("ui.ts", "import { load } from './index'; load(1);");
        let changes_call = ("old.ts", "import { get } from './api';\nget(2);");
        let adds = ("api.ts", "export function get(a, b) {}");
        let moves = [("api.ts", "export * from './new';"), ("new.ts", adds.1)];
        let puts = ("ui.ts", "import { put } from './api'; put(1);");
        check(
            &base,
            &[
                (&[calls], &[adds], "ui.ts:2 get(1) takes 2 in api.ts"),
                (
                    &[calls],
                    &[("api.ts", "export function get() {}")],
                    "ui.ts:2 get(1) takes 0 in api.ts",
                ),
                (&[by_index], &[adds], "ui.ts:1 load(1) takes 2 in api.ts"),
                (&[changes_call], &[adds], "old.ts:2 get(1) takes 2 in api.ts"),
                (&[calls], &moves, "ui.ts:2 get(1) takes 2 in new.ts"),
                (
                    &[puts],
                    &[("api.ts", "export const put = (a, b) => {}")],
                    "ui.ts:1 put(1) takes 2 in api.ts",
                ),
            ],
        );
    }

    #[test]
    fn nothing_is_said_of_a_call_that_fits_is_old_or_never_fitted() {
        let base = [
            ("api.ts", "export function get(a) {}"),
            ("old.ts", "import { get } from './api';\nget(1);"),
        ];
        let calls = |code| [("ui.ts", code)];
        let one = calls("import { get } from './api'; get(1);");
        let adds = ("api.ts", "export function get(a, b) {}");
        let reformats = ("old.ts", "import { get } from './api';\n\nget( 1 );");
        let changes = ("old.ts", "import { get } from './api';\nget(2);");
        let mends = ("old.ts", "import { get } from './api';\nget(2, 3);");
        check(
            &base,
            &[
                (&one, &[("api.ts", "export function get(a, b?) {}")], ""),
                (&one, &[("api.ts", "export function get(a, b) {")], ""),
                (&calls("import { get } from './api'; get(1, 2);"), &[adds], ""),
                (&calls("import { get } from './api'; get();"), &[adds], ""),
                (&[reformats], &[adds], ""),
                (&[changes], &[adds, mends], ""),
                // The user has the provider's change already.
                (&[one[0], adds], &[adds], ""),
            ],
        );
    }

    #[test]
    fn a_function_with_a_variant_for_each_platform_is_left_alone() {
        let go = [("go.mod", "module m"), ("a_unix.go", "package p; func f(a int) {}")];
        let (calls, adds) = (
            [("b.go", "package p; var v = f(1)")],
            [("a_unix.go", "package p; func f(a, b int) {}")],
        );
        check(&go, &[(&calls, &adds, "b.go:1 f(1) takes 2 in a_unix.go")]);
        check(&[go[0], go[1], ("a_js.go", go[1].1)], &[(&calls, &adds, "")]);

        let calls = [("src/ui.rs", "fn g() { crate::f(1) }")];
        let adds = [("src/unix.rs", "pub fn f(a: A, b: B) {}")];
        for (root, expected) in [
            ("mod unix; pub use unix::*;", "src/ui.rs:1 crate::f(1) takes 2 in src/unix.rs"),
            ("mod unix; mod js; pub use unix::*; pub use js::*;", ""),
            ("mod unix; mod js; pub use unix::f; pub use js::f;", ""),
        ] {
            let variant = "pub fn f(a: A) {}";
            let base = [
                ("Cargo.toml", ""),
                ("src/lib.rs", root),
                ("src/unix.rs", variant),
                ("src/js.rs", variant),
            ];
            check(&base, &[(&calls, &adds, expected)]);
        }
    }
}
