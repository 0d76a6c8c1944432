//! Times other programs.

use std::time::Instant;

use anyhow::Result;

use crate::report::median;

/// In seconds.
pub struct Times {
    pub wall: f64,
    /// Of the programs that were run and waited for.
    pub cpu: f64,
}

pub fn time(work: impl FnOnce() -> Result<()>) -> Result<Times> {
    let (cpu_before, start) = (children_cpu()?, Instant::now());
    work()?;
    Ok(Times {
        wall: start.elapsed().as_secs_f64(),
        cpu: children_cpu()? - cpu_before,
    })
}

/// The median wall-clock milliseconds of each job. They take turns, after one turn to warm up.
pub fn median_milliseconds<const N: usize>(
    rounds: usize,
    jobs: [&dyn Fn() -> Result<()>; N],
) -> Result<[f64; N]> {
    jobs.iter().try_for_each(|job| job())?;
    let mut samples = jobs.map(|_| Vec::new());
    for _ in 0..rounds {
        for (job, samples) in jobs.iter().zip(&mut samples) {
            samples.push(time(job)?.wall * 1000.0);
        }
    }
    Ok(samples.map(median))
}

fn children_cpu() -> Result<f64> {
    let stat = procfs::process::Process::myself()?.stat()?;
    Ok((stat.cutime + stat.cstime) as f64 / procfs::ticks_per_second() as f64)
}
