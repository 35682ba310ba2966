//! Timings by name, each taken right after one of `/bin/true`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::room::Hook;

#[derive(Default)]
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

    pub fn unit(&self) -> Duration {
        percentile(&self.units, 50)
    }

    pub fn in_units(&self, name: &str, percent: usize) -> f64 {
        let (_, times) = self.named.iter().find(|(known, _)| *known == name).unwrap();
        percentile(times, percent).div_duration_f64(self.unit())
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
