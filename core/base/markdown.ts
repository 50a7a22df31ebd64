// The parts of a workflow's current details in the Temporal UI. It renders tables badly, so they are lists.
import { codeSpan } from './escape.js';

export type Section = [title: string, lines: string[]];

/** A paragraph for each section that has lines, under its title in bold. */
export const sectionParagraphs = (sections: Section[]): string[] =>
  sections.filter(([, lines]) => lines.length > 0).map(([title, lines]) => `**${title}**\n\n${lines.join('\n')}`);

/** The paragraph that says why the workflow was started and by whom, if it has a reason. */
export const reasonParagraph = ({ reason, by }: { reason?: string; by: string }): string[] =>
  reason ? [`Reason: ${codeSpan(reason)}, from ${codeSpan(by)}.`] : [];
