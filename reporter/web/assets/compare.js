export const renderComparison = () => null;
