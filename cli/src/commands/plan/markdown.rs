//! A plan as a comment on a pull request.

use cm_catalog::printable;

use super::TitledPlan;
use super::text::{self, Section};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const SECTION_BYTES: usize = 20_000;
const OPEN_SECTIONS: usize = 5;

pub fn render(TitledPlan { before, after, plan }: &TitledPlan) -> String {
    let [before, after] = [before, after].map(|name| escape(&printable(name)));
    let mut page = format!(
        "### cm plan\n\n<code>{before}</code> → <code>{after}</code>\n\n**{}**\n",
        text::summary(&plan.summary)
    );
    page.extend(text::notes(plan).iter().map(|note| format!("\n> {note}\n")));
    let mut left_out = 0;
    for (index, section) in text::sections(plan).enumerate() {
        let folded = fold(&section, index < OPEN_SECTIONS);
        if left_out == 0 && page.len() + folded.len() <= MOST_BYTES {
            page += &folded;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        page += &format!(
            "\nGroups that do not fit in a comment: {left_out}. `cm plan` prints them all.\n"
        );
    }
    page
}

fn fold(Section { count, title, names, lines }: &Section, is_open: bool) -> String {
    let mut body = format!("# {names}\n");
    for (index, line) in lines.iter().enumerate() {
        if body.len() > SECTION_BYTES {
            body += &format!("# and {} more lines\n", lines.len() - index);
            break;
        }
        body.extend([line, "\n"]);
    }
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let open = if is_open { " open" } else { "" };
    format!(
        "\n<details{open}><summary><b>{count}</b>: <code>{}</code></summary>\n\n{fence}diff\n{body}{fence}\n\n</details>\n",
        escape(title)
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
