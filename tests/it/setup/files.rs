//! What survives an edit, beside the text: encoding, line ends, permissions and links.

use std::fs::{self, File, Permissions};
use std::io::read_to_string;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use super::{TASKS, assert_refused, project, with_file};

const BEFORE: &str =
    "{\n  // Café\n  \"tasks\": [{\n    \"label\": \"t\",\n    \"command\": \"true\"\n  }]\n}\n";
const AFTER: &str = "{\n  // Café\n  \"tasks\": [{\n    \"label\": \"t\",\n    \"command\": \"true\",\n    \"options\": { \"mcp\": { \"tool\": \"t\" } }\n  }]\n}\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn encoding_and_line_ends_are_kept() {
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| text.chars().map(|latin1| latin1 as u8).collect(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for saved in forms {
        let scratch = with_file(TASKS, saved(BEFORE));
        scratch.cli(&["expose", "t"]).ok();
        assert_eq!(fs::read(scratch.path(TASKS)).unwrap(), saved(AFTER));
    }
}

#[test]
fn what_cannot_be_written_back_is_left_alone() {
    let half_a_character = [utf16("{} // ", u16::to_le_bytes), vec![0x00, 0xD8]].concat();
    let scratch = with_file(".mcp.json", &half_a_character);
    assert_refused(&scratch.json(&["init", "-c", "claude-code"]), "io_error", "encoding");
    assert_eq!(fs::read(scratch.path(".mcp.json")).unwrap(), half_a_character);
}

#[test]
fn the_file_behind_a_link_is_replaced_in_one_step_with_its_mode_and_owner() {
    let scratch = with_file("../common/tasks.json", BEFORE);
    let real = scratch.path("../common/tasks.json");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    // Only root can give a file away, and only for root is there an owner to lose.
    let _ = chown(&real, Some(1234), Some(1234));
    fs::remove_file(scratch.path(TASKS)).unwrap();
    symlink("../../common/tasks.json", scratch.path(TASKS)).unwrap();
    let (opened_before, old) = (File::open(&real).unwrap(), real.metadata().unwrap());

    scratch.cli(&["expose", "t"]).ok();
    let new = real.metadata().unwrap();
    assert!(scratch.path(TASKS).is_symlink());
    assert_eq!(
        (read_to_string(opened_before).unwrap(), scratch.read(&real)),
        (BEFORE.into(), AFTER.into())
    );
    assert_eq!((new.mode(), new.uid(), new.gid()), (old.mode(), old.uid(), old.gid()));
    assert_eq!(fs::read_dir(real.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_new_file_is_like_any_other_even_behind_a_link() {
    let scratch = project();
    symlink("dotfiles/mcp.json", scratch.path(".mcp.json")).unwrap();
    scratch.cli(&["init", "-c", "claude-code"]).ok();
    let mode = |file| scratch.path(file).metadata().unwrap().mode();
    assert!(scratch.path(".mcp.json").is_symlink());
    assert_eq!(mode("dotfiles/mcp.json"), mode(TASKS));
}

#[test]
fn a_read_only_file_is_respected() {
    let scratch = with_file(TASKS, BEFORE);
    fs::set_permissions(scratch.path(TASKS), Permissions::from_mode(0o444)).unwrap();
    assert_refused(&scratch.json(&["expose", "t"]), "io_error", "read-only");
    assert_eq!(scratch.read(TASKS), BEFORE);
}
