import type { Report } from '../../core/learn/report.ts';
import { cellText, reportSpan, sectionsOf, type Cell, type Section } from '../report.ts';
import { html, page, table, type Part } from './page.ts';

function cellOf(cell: Cell): Part {
  if (typeof cell === 'string' || cell.whole === 0) return cellText(cell);
  return html`${cellText(cell)}<svg class="bar" aria-hidden="true">
      <rect height="6" width="${Math.round((100 * cell.part) / cell.whole)}%" />
    </svg>`;
}

function bodyOf({ empty, head, rows }: Section): Part {
  if (rows.length === 0) return html`<p>${empty}</p>`;
  const cells = rows.map((row) => row.map(cellOf));
  if (head) return table(head, cells);
  return html`<ul>
    ${cells.map(([name, text]) => html`<li><code>${name}</code> ${text}</li>`)}
  </ul>`;
}

export function reportPage(report: Report): string {
  return page('Pullcord report', [
    html`<small>${reportSpan(report)}</small>`,
    sectionsOf(report).map(
      (section) =>
        html`<h2>${section.title}</h2>
          ${bodyOf(section)}`,
    ),
  ]);
}
