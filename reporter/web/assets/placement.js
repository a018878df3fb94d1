export const placement = () => null;
