import {
  type DoctorFinding,
  type Examinable,
  type Limits,
  levelCodes,
  messageOf,
  type Principal,
  releaseVersion,
} from "@agent-reach/protocol";
import { CheckupService } from "@agent-reach/protocol/checkup";
import { inTime } from "./in-time.ts";
import { type Route, route } from "./service.ts";

/** How long a server has to answer the doctor: short enough for the answer to pass through a router in time. */
export function examinationMs({ requestTimeoutMs }: Limits): number {
  return Math.min(5000, Math.ceil(requestTimeoutMs / 2));
}

/** Answers "reach doctor" with the state of a service's drivers, and `more`, none of which may fail. */
export function checkupRoute(
  service: string,
  drivers: Examinable[],
  limits: Limits,
  more: (principal: Principal) => Promise<DoctorFinding[]>[] = () => [],
): Route {
  async function examineDriver(driver: Examinable): Promise<DoctorFinding[]> {
    const subject = driver.name;
    try {
      return (await inTime(driver.examine(), examinationMs(limits))).map((observed) => ({ ...observed, subject }));
    } catch (error) {
      const message = `the ${service} cannot use it: ${messageOf(error)}`;
      const nextStep = "start it, or clear the way to it; the mesh reconnects by itself";
      return [{ level: "failure", check: "reachable", subject, message, nextStep }];
    }
  }
  return route(CheckupService, {
    async examine(_request, { principal }) {
      const findings = (await Promise.all([...drivers.map(examineDriver), ...more(principal)])).flat();
      return {
        service,
        version: releaseVersion,
        findings: findings.map((finding) => ({ ...finding, level: levelCodes[finding.level] })),
      };
    },
  });
}
