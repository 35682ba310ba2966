//! Timings by name, each taken right after one of `/bin/true`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::room::Hook;

#[derive(Clone, Default)]
pub struct Samples {
    units: Vec<Duration>,
    named: Vec<(&'static str, Vec<Duration>)>,
}

impl Samples {
    pub fn time(&mut self, name: &'static str, hook: Hook) {
        self.time_call(name, || hook.run());
    }

    pub fn time_call(&mut self, name: &'static str, work: impl FnOnce()) {
        let mut nothing = Command::new("/bin/true");
        nothing.env_clear().stdin(Stdio::piped());
        self.units.push(timed(|| assert!(nothing.output().unwrap().status.success())));
        let took = timed(work);
        match self.named.iter_mut().find(|(known, _)| *known == name) {
            Some((_, times)) => times.push(took),
            None => self.named.push((name, vec![took])),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.named.iter().map(|(name, _)| *name)
    }

    /// T. The binaries share one, so that its noise is not in their ratios.
    pub fn unit(binaries: &[Self]) -> Duration {
        percentile(&binaries.iter().flat_map(|it| &it.units).copied().collect::<Vec<_>>(), 50)
    }

    pub fn percentile(&self, name: &str, percent: usize) -> Duration {
        let (_, times) = self.named.iter().find(|(known, _)| *known == name).unwrap();
        percentile(times, percent)
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn percentile(times: &[Duration], percent: usize) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted[(sorted.len() - 1) * percent / 100]
}
