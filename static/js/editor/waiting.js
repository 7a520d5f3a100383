// Reloads the page once the song's audio is prepared.

import { get } from "../lib/api.js";

async function check() {
  const song = await get(document.getElementById("waiting").dataset.song).catch(() => null);
  if (song && song.audio_state !== "pending") location.reload();
  else setTimeout(check, 1000);
}

check();
