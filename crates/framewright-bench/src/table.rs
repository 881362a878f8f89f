//! Markdown tables.

/// The cell for what was not measured.
pub const NONE: &str = "-";

pub struct Table {
    title: String,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, heads: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), rows: vec![heads.into_iter().map(Into::into).collect()] }
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.rows.push([name.into()].into_iter().chain(cells).collect());
    }

    pub fn print(mut self) {
        let width = |column: usize| {
            self.rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max)
        };
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        self.rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        println!("\n## {}\n", self.title);
        for row in &self.rows {
            let cells: Vec<_> =
                row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            println!("| {} |", cells.join(" | "));
        }
    }
}

/// A time or a count, with a decimal where it is small.
pub fn figure(value: f64) -> String {
    if value.abs() < 99.95 && value.fract() != 0.0 {
        format!("{value:.1}")
    } else {
        format!("{value:.0}")
    }
}

/// A ratio.
pub fn factor(ratio: f64) -> String {
    format!("{ratio:.2}")
}
