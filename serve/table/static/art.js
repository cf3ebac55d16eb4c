// The drawings on the cards. A suit fills the square from -10 to 10; a court figure, a card of 60 by 92.

const INK = "#2b2118";
const GOLD = "#efb93a";
const SKIN = "#f6d5ae";
const outlined = (shapes) => `<g stroke="${INK}" stroke-width=".6" stroke-linejoin="round">${shapes}</g>`;
const petals = [0, 45, 90, 135].map((turn) => `<ellipse rx="5.4" ry="1.3" transform="rotate(${turn})"/>`).join("");

export const SUITS = {
  italian: {
    D: {
      colour: "#a86f08",
      art: outlined(`<circle r="8.6" fill="${GOLD}"/><circle r="6.6" fill="#fbdf8a" stroke-width=".35"/>
        <g fill="#cf7b17" stroke="none">${petals}</g><circle r="1.7" fill="#b92b27" stroke-width=".35"/>`),
    },
    C: {
      colour: "#b92b27",
      art: outlined(`<path d="M-1.3 1v4.5L-5.5 9.5h11L1.3 5.5V1z" fill="${GOLD}"/>
        <path d="M-7.5-7C-7.5-1-4 2 0 2S7.5-1 7.5-7z" fill="#c9372f"/>
        <rect x="-8.3" y="-9.2" width="16.6" height="2.6" rx="1.2" fill="${GOLD}"/>
        <path d="M-6-3.4Q0-.8 6-3.4" fill="none" stroke="#fbdf8a" stroke-width="1"/>
        <ellipse cy="3.8" rx="2.6" ry="1.2" fill="#2f7d46"/>`),
    },
    S: {
      colour: "#245a9c",
      art: outlined(`<g transform="rotate(24) scale(1.12)"><path d="M0-10.5 2.4-6.5 2 3.5h-4l-.4-10z" fill="#6ea4dc"/>
        <path d="M0-8V3" stroke="#245a9c"/><rect x="-1.1" y="4" width="2.2" height="4.5" fill="#c9372f"/>
        <rect x="-5.2" y="3" width="10.4" height="1.9" rx=".9" fill="${GOLD}"/>
        <circle cy="9" r="1.5" fill="${GOLD}"/></g>`),
    },
    B: {
      colour: "#2a6f3e",
      art: outlined(`<g transform="rotate(24) scale(1.08)"><path d="M2 0Q7 .5 7.5-4.5 3-4.5 2 0z" fill="#a5cf6b"/>
        <path d="M-1.3 10-2.2 1-4.6-1l.8-1.6 1 .5L-3.6-7C-3.6-11.5 3.6-11.5 3.6-7L1.3 10z" fill="#3f9355"/>
        <path d="M-1.7 5.5h3.5l-.2 2h-3.1z" fill="#c9372f"/>
        <path d="M-.8-7.5v2M1-3.5v2" stroke="#d7edb0" stroke-linecap="round"/></g>`),
    },
  },
  french: {
    D: { colour: "#c22b2b", art: `<path d="M0-9.5Q3-4 7.3 0 3 4 0 9.5-3 4-7.3 0-3-4 0-9.5z"/>` },
    C: { colour: "#c22b2b", art: `<path d="M0 9C-3 4-8.5 1-8.5-4c0-5.5 7-6 8.5-.8C1.5-10 8.5-9.5 8.5-4 8.5 1 3 4 0 9z"/>` },
    S: {
      colour: "#22252b",
      art: `<path d="M0-9.5C3-5 8.3-2.5 8.3 2c0 4.3-5.5 5-7.5 1.6Q1 7.5 3.3 9.5h-6.6Q-1 7.5-.8 3.6C-2.8 7-8.3 6.3-8.3 2-8.3-2.5-3-5 0-9.5z"/>`,
    },
    B: {
      colour: "#22252b",
      art: `<circle cy="-5" r="4.2"/><circle cx="-4.7" cy="1.8" r="4.2"/><circle cx="4.7" cy="1.8" r="4.2"/>
        <path d="M-1.5-2h3Q0 6 3.3 9.5h-6.6Q0 6-1.5-2z"/>`,
    },
  },
};

const robe = `<path d="M11 82Q11 58 30 56 49 58 49 82z" fill="currentColor"/>
  <path d="M21 58 30 70l9-12q-9-4-18 0z" fill="#fffaf0"/><path d="M30 70v12" stroke="${GOLD}" stroke-width="2.5"/>`;
const hair = (colour, length) => `<path d="M20 38Q16 ${length} 22 ${length}h16Q44 ${length} 40 38z" fill="${colour}"/>`;
const face = `<ellipse cx="30" cy="46" rx="8" ry="10" fill="${SKIN}"/>
  <path d="M26.5 45v1M33.5 45v1" stroke-width="1.5" stroke-linecap="round"/><path d="M28 51q2 1.3 4 0" fill="none"/>`;
const page = outlined(`${robe}${hair("#7a4a22", 53)}${face}
  <path d="M33 33q3-11 14-10-2 9-11 12z" fill="${GOLD}"/><path d="M18 40q0-10 13-9 11 0 11 8-12-3-24 1z" fill="currentColor"/>`);
const queen = outlined(`${robe}${hair("#d9962b", 62)}${face}
  <path d="m22 39-2-8 6 3 4-7 4 7 6-3-2 8q-8-3-16 0z" fill="${GOLD}"/><circle cx="30" cy="26" r="1.6" fill="currentColor"/>`);
const king = outlined(`${robe}${hair("#ddd6c8", 55)}${face}
  <path d="M22 48q1 13 8 17 7-4 8-17-4 4-8 2-4 2-8-2z" fill="#eee9de"/><path d="M28 54h4"/>
  <path d="m21 39-2-14 6.5 6L30 22l4.5 9 6.5-6-2 14z" fill="${GOLD}"/><circle cx="30" cy="34.5" r="1.8" fill="currentColor"/>`);
const horse = outlined(`<path d="M31 28c16 2 22 22 19 48H40z" fill="${INK}"/>
  <path d="M20 78c0-12 9-17 9-26-4 2-7 2-10 6-4 2-9-2-8-6l11-17 1-10 6 6c14 2 18 22 16 47z" fill="#b9773f"/>
  <path d="m15 46 7 9m-4-5 13-12M22 55q8 10 22 4" fill="none" stroke="${GOLD}" stroke-width="1.5"/>
  <circle cx="24" cy="40" r="1.2" fill="${INK}"/><path d="M17 82l4-12q12 3 25-2l3 14z" fill="currentColor"/>`);

/** From the lowest court card to the King. */
export const COURTS = { italian: [page, horse, king], french: [page, queen, king] };

export const HAND = `<svg viewBox="0 0 40 46"><path fill="${SKIN}" stroke="${INK}" stroke-linejoin="round" d="M13 44 3 27c-2-4 3-6 5-3l3 4V9c0-4 5-4 5 0v11V5c0-4 6-4 6 0v15V7c0-4 6-4 6 0v14-8c0-4 5-4 5 0v18q0 8-4 13z"/></svg>`;
