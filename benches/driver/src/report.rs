//! Statistics and tables.

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * percent / 100]
}

pub fn median(samples: Vec<f64>) -> f64 {
    percentile(samples, 50)
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// A Markdown table that sets kb-rs beside its peers, where less is better.
pub struct Comparison {
    heading: String,
    pub peers: Vec<&'static str>,
    /// Each row's name, then kb-rs's figure and each peer's.
    pub rows: Vec<(String, Vec<f64>)>,
}

impl Comparison {
    pub fn new(heading: &str, peers: &[&'static str]) -> Self {
        Self {
            heading: heading.into(),
            peers: peers.into(),
            rows: Vec::new(),
        }
    }

    pub fn add(&mut self, name: &str, figures: impl Into<Vec<f64>>) {
        self.rows.push((name.into(), figures.into()));
    }

    /// For each row, how many times kb-rs's figure goes into that of the peer at this index.
    pub fn ratios(&self, peer: usize) -> Vec<f64> {
        self.rows
            .iter()
            .map(|(_, figures)| figures[peer + 1] / figures[0])
            .collect()
    }

    pub fn print(&self) {
        let peers: String = self.peers.iter().map(|peer| format!(" {peer} |")).collect();
        println!("\n| {} | kb-rs |{peers}", self.heading);
        println!("|-|{}", "-:|".repeat(self.peers.len() + 1));
        for (name, figures) in &self.rows {
            let ours = figures[0];
            let theirs = figures[1..]
                .iter()
                .map(|&theirs| format!(" {} ({:.1}x) |", figure(theirs), theirs / ours));
            println!(
                "| {name} | {} |{}",
                figure(ours),
                theirs.collect::<String>()
            );
        }
    }
}

fn figure(value: f64) -> String {
    let decimals = match value {
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}
