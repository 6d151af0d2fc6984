//! A bar chart as SVG.

use crate::show;

/// Bars that share a scale. The first is ours.
pub(crate) struct Group {
    pub(crate) title: String,
    pub(crate) bars: Vec<(&'static str, f64)>,
}

const ROWS: usize = 3;
const WIDTH: usize = 420;
const HEIGHT: usize = 120;
const LONGEST_BAR: f64 = 210.0;

pub(crate) fn draw(groups: &[Group], cores: usize) -> String {
    let (width, height) = (WIDTH * groups.len().div_ceil(ROWS), HEIGHT * ROWS + 40);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         font-family='sans-serif' font-size='13' fill='#222'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='12' y='22' font-size='15'>Time to link on {cores} cores (shorter is better)</text>\n"
    );
    for (index, Group { title, bars }) in groups.iter().enumerate() {
        let (x, y) = (index / ROWS * WIDTH + 12, index % ROWS * HEIGHT + 52);
        svg +=
            &format!("<g transform='translate({x} {y})'><text font-weight='bold'>{title}</text>\n");
        let longest = bars.iter().map(|bar| bar.1).fold(0.0, f64::max);
        for (row, &(name, time)) in bars.iter().enumerate() {
            let (y, length) = (22 + row * 21, (time / longest * LONGEST_BAR).max(1.0));
            let colour = if row == 0 { "#1f6feb" } else { "#9aa4ae" };
            svg += &format!(
                "<text y='{y}'>{name}</text>\
                 <rect x='120' y='{}' width='{length:.1}' height='15' fill='{colour}'/>\
                 <text x='{:.1}' y='{y}'>{}</text>\n",
                y - 12,
                length + 126.0,
                show(time),
            );
        }
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}
