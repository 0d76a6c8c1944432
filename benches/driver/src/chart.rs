//! Draws a [`Comparison`] as SVG: one bar for how many times each peer's figure is kb-rs's.

use crate::report::Comparison;

const LABELS: f64 = 220.0;
const BARS: f64 = 440.0;
const BAR_HEIGHT: usize = 14;
const ROW_HEIGHT: usize = 42;
const TOP: usize = 64;
const COLOURS: [&str; 2] = ["#0072b2", "#e69f00"];

pub fn svg(title: &str, table: &Comparison) -> String {
    let ratios: Vec<_> = (0..table.peers.len())
        .map(|peer| table.ratios(peer))
        .collect();
    let scale = BARS / ratios.iter().flatten().copied().fold(1.0, f64::max);
    let (width, height) = (LABELS + BARS + 60.0, TOP + ROW_HEIGHT * table.rows.len());
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        format!(
            r#"<text x="12" y="22" font-size="14" font-weight="bold">{}</text>"#,
            escape(title)
        ),
    ];
    for (index, (peer, colour)) in table.peers.iter().zip(COLOURS).enumerate() {
        parts.push(bar(
            LABELS + 160.0 * index as f64,
            34,
            BAR_HEIGHT as f64,
            colour,
            peer,
        ));
        for (row, ratio) in ratios[index].iter().enumerate() {
            let y = TOP + ROW_HEIGHT * row + (BAR_HEIGHT + 2) * index;
            parts.push(bar(
                LABELS,
                y,
                ratio * scale,
                colour,
                &format!("{ratio:.1}x"),
            ));
        }
    }
    for (row, (name, _)) in table.rows.iter().enumerate() {
        let (x, y) = (LABELS - 8.0, TOP + ROW_HEIGHT * row + BAR_HEIGHT + 5);
        parts.push(format!(
            r#"<text x="{x}" y="{y}" text-anchor="end">{}</text>"#,
            escape(name)
        ));
    }
    parts.push("</svg>\n".into());
    parts.join("\n")
}

fn bar(x: f64, y: usize, width: f64, colour: &str, label: &str) -> String {
    let (label_x, label_y) = (x + width + 5.0, y + BAR_HEIGHT - 3);
    format!(
        r#"<rect x="{x}" y="{y}" width="{width:.0}" height="{BAR_HEIGHT}" fill="{colour}"/><text x="{label_x:.0}" y="{label_y}">{label}</text>"#
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
