//! Man pages and shell completions, from the definitions that a program parses its flags with.

use std::path::Path;
use std::{fs, io};

use clap_complete::Shell;

/// Writes the man pages and completions below `share`, which stands for `/usr/share`.
pub fn write(mut command: clap::Command, share: &Path) -> io::Result<()> {
    let name = command.get_name().to_owned();
    let pages = share.join("man/man1");
    fs::create_dir_all(&pages)?;
    clap_mangen::generate_to(command.clone(), pages)?;
    for (shell, dir, file) in [
        (Shell::Bash, "bash-completion/completions", name.clone()),
        (Shell::Fish, "fish/vendor_completions.d", format!("{name}.fish")),
        (Shell::Zsh, "zsh/site-functions", format!("_{name}")),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        fs::create_dir_all(share.join(dir))?;
        fs::write(share.join(dir).join(file), script)?;
    }
    Ok(())
}
