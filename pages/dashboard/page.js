fetch("board").then(async (answer) => (document.getElementById("board").textContent = await answer.text()));
